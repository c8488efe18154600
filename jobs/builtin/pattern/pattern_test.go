package pattern

import (
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/ringtest"
)

func matches(t *testing.T, p *Pattern, text string) (all []string) {
	t.Helper()
	found, err := p.Find(jobs.Lines(text+"\n"), jobs.Keys{})
	if err != nil {
		t.Fatal(err)
	}
	for match := range found.All() {
		all = append(all, string(match))
	}
	return all
}

func TestPatternsMeanWhatTheyDoInJava(t *testing.T) {
	for _, c := range []struct {
		java       string
		group      int
		text, want string
	}{
		{`aa`, 0, "aaaaa\naa", "aa|aa|aa"},
		{`a\nb`, 0, "a\nb", ""},
		{`^a.*$`, 0, "ab\nba\na", "ab|a"},
		{`a*`, 0, "baa", "|aa|"},
		{`\s+`, 0, "a\v b\u00a0", "\v "},
		{`\w+`, 0, "naïve", "na|ve"},
		{`(?U)\w+`, 0, "naïve", "naïve"},
		{`\bve\b`, 0, "naïve\nna ve", "ve"},
		{`(?i)ék`, 0, "ÉK éK é\u212a", "éK"},
		{`(?iu)ék`, 0, "ÉK", "ÉK"},
		{`(a(?i)b)b`, 0, "aBb aBB", "aBb"},
		{`[a-z&&[^aeiou]]+`, 0, "strength", "str|ngth"},
		{`[]a-]+`, 0, "a-]b", "a-]"},
		{`[[:alpha:]]+`, 0, "b:pal", ":pal"},
		{`\p{Alpha}+\P{L}\p{IsGreek}`, 0, "éab1λ", "ab1λ"},
		{`\Qa.b\E+`, 0, "a.bb axb", "a.bb"},
		{`(?x) a \  b # comment`, 0, "a b", "a b"},
		{`\x41\0102\uD83D\uDE00\cI`, 0, "AB😀\t", "AB😀\t"},
		{`(?<=\$)\d+(?!\d*%)`, 0, "$12 $34% 56", "12"},
		{`(?<twin>\w)(x?)\k<twin>\2`, 1, "aa bxbx cd", "a|b"},
		{`(a)\11`, 0, "aa1", "aa1"},
		{`a++a|b{01,2}?`, 0, "aabb", "b|b"},
		{`(a)|b`, 1, "ab", "a"},
		{`x{1001}`, 0, strings.Repeat("x", 1002), strings.Repeat("x", 1001)},
		{`(?=a)a.b`, 0, "\xffa\xfeb", "a\xfeb"},
	} {
		p, err := Compile(c.java, c.group)
		if err != nil {
			t.Error(err)
		} else if got := strings.Join(matches(t, p, c.text), "|"); got != c.want {
			t.Errorf("%s in %q: got %q, want %q", c.java, c.text, got, c.want)
		}
	}
}

func TestBadPatternsAreRefused(t *testing.T) {
	for _, java := range []string{`(a`, `a)`, `[a`, `[a-`, `*a`, `a**`, `a{`, `a{2,1}`, `[z-a]`, `\y`, `a\`, `\p{Nope}`, `\k<a>`, `(?P<a>b)`, strings.Repeat("(", 5000), strings.Repeat(`\p{L}`, 200)} {
		if _, err := Compile(java, 0); !errors.Is(err, errs.Invalid) {
			t.Errorf("%.20s: got %v", java, err)
		}
	}
	if _, err := Compile(`(a)`, 2); !errors.Is(err, errs.Invalid) {
		t.Errorf("a group that does not exist: got %v", err)
	}
}

func TestALongPatternCompilesInLinearSpace(t *testing.T) {
	ringtest.AllocatesAtMost(t, 200<<20, func() {
		_, err := Compile(strings.Repeat("a", 40_000), 0)
		ringtest.Must(t, err)
	})
}

func TestShortCutsAgreeWithBacktrackingOnEveryLine(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	pick := func(most int, from ...string) (text string) {
		for range 1 + random.IntN(most) {
			text += from[random.IntN(len(from))]
		}
		return text
	}
	literals, linears := 0, 0
	for range 4000 {
		java := pick(7, "a", "a", "b", "é", ".", "(", ")", "(?!", "|", "*", "+", "?", "{2}", "^", "$", `\b`, `\s`, "[^a]", "(?i)")
		quick, err := Compile(java, 0)
		if err != nil {
			continue
		}
		if quick.literal {
			literals++
		} else if quick.linear != nil {
			linears++
		}
		text := pick(30, "a", "a", "b", "B", "é", " ", "\n", "\xff", "\xa9", "€")
		if got, want := matches(t, quick, text), matches(t, &Pattern{backtracking: quick.backtracking}, text); !slices.Equal(got, want) {
			t.Fatalf("%s in %q: got %q, want %q", java, text, got, want)
		}
	}
	if min(literals, linears) < 100 {
		t.Errorf("only %d literals and %d linear patterns were tried", literals, linears)
	}
}

func TestASieveThatRunsOutOfStatesMissesNothing(t *testing.T) {
	p, err := Compile(`a[ab]{14}c`, 0)
	if err != nil {
		t.Fatal(err)
	}
	random, text := rand.New(rand.NewPCG(1, 2)), make([]byte, 100_000)
	for i := range text {
		text[i] = (strings.Repeat("ab", 20) + "c\n")[random.IntN(42)]
	}
	got, want := matches(t, p, string(text)), matches(t, &Pattern{backtracking: p.backtracking}, string(text))
	if !slices.Equal(got, want) || len(want) == 0 || len(p.sieve.sets) != maxStates {
		t.Errorf("%d matches of %d, with %d states", len(got), len(want), len(p.sieve.sets))
	}
}

func TestEndlessBacktrackingIsStopped(t *testing.T) {
	p, err := Compile(`(a|aa)+\1[bc]`, 0)
	if err != nil {
		t.Fatal(err)
	}
	p.backtracking.MatchTimeout = time.Millisecond
	if _, err := p.Find(jobs.Lines(strings.Repeat("a", 200)+"-b\n"), jobs.Keys{}); !errors.Is(err, errs.Invalid) {
		t.Errorf("got %v", err)
	}
}
