package glob_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/starling/starling/jobs/glob"
	"github.com/starling/starling/ring/errs"
)

func TestLimitsAreExact(t *testing.T) {
	most := strings.Repeat("{0,1,2,3,{4,5},6,7,8,9}", 5)
	for pattern, passes := range map[string]bool{
		most: true, "{" + most + ",a}": false, most + `\{a,b}[{,}]`: true, strings.Repeat("{[}a],}", 17): false,
		strings.Repeat("[", 1<<20) + most + "{a,b}": false,
		strings.Repeat("{a}", glob.MaxBraces):       true, strings.Repeat("{", glob.MaxBraces+1): false,
	} {
		if err := glob.Check(pattern); passes && err != nil || !passes && !errors.Is(err, errs.Invalid) {
			t.Errorf("%.130s: got %v", pattern, err)
		}
	}
}

func TestTheEndOfAPatternMayMatchNothing(t *testing.T) {
	for pattern, want := range map[string]bool{"log*{,.gz}": true, "log***": true, "log/**": true, "log?": false, "log[^a]": false, "log{": false} {
		if got := glob.Match(pattern, "log"); got != want {
			t.Errorf("%s: got %t", pattern, got)
		}
	}
}
