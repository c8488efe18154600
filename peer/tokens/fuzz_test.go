package tokens

import (
	"errors"
	"strings"
	"testing"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// A token comes back from each of its spellings, and other text is refused before the ledger is asked.
func FuzzToken(f *testing.F) {
	const secret = identity.Secret("the cluster's secret")
	token := secret.Token("abcdefghijklmnop")
	f.Add(string(token[:len(token)-1]), "127.0.0.1:9870", false)
	f.Add(HadoopString(token+"0", Service{}), strings.Repeat("long", 100), true)
	withoutLedger := New(nil, secret, nil)
	f.Fuzz(func(t *testing.T, text, address string, tls bool) {
		for _, spelling := range []string{"\ufeff" + string(token) + "\r\n", HadoopString(token, Service{address, tls})} {
			if got := Parse(spelling); got != token {
				t.Fatalf("%q gives %q", spelling, string(got))
			}
		}
		if other := Parse(text); other != token {
			if _, err := withoutLedger.Describe(t.Context(), other); !errors.Is(err, errs.Denied) {
				t.Fatalf("%q gives %v", string(other), err)
			}
		}
	})
}
