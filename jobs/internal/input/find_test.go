package input

import "testing"

// A directory that no choice leads to may be large, or closed to the user.
func TestBracesWithSlashesLeadOnlyWhereTheirChoicesDo(t *testing.T) {
	const pattern = "{data/a,logs/{b/c,d}}/*"
	for dir, want := range map[string]bool{
		"data": true, "data/a": true, "logs/b": true, "logs/b/c": true, "logs/d": true,
		"user": false, "data/b": false, "logs/b/d": false, "data/a/deeper": false,
	} {
		if got := mayMatchBelow(pattern, dir); got != want {
			t.Errorf("%s: got %t", dir, got)
		}
	}
}
