package hadoop_test

import (
	"strings"
	"testing"

	"github.com/starling/starling/jobs/hadoop"
)

func TestASeparatorIsLimited(t *testing.T) {
	for size, refused := range map[int]bool{256: false, 257: true} {
		p := hadoop.Read(map[string]string{"separator": strings.Repeat(",", size)})
		if p.Separator("separator"); (p.Err() != nil) != refused {
			t.Errorf("%d bytes gave %v", size, p.Err())
		}
	}
}
