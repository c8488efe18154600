package dashboard

import (
	"net/url"
	"slices"
	"testing"
)

// From any query, the links of a table lead through each of its chosen rows once.
func FuzzPages(f *testing.F) {
	f.Add("show=even&page=2", uint8(201))
	f.Add("page=-9223372036854775808", uint8(0))
	f.Fuzz(func(t *testing.T, typed string, count uint8) {
		var all, want []int
		query, _ := url.ParseQuery(typed)
		for row := range int(count) {
			if all = append(all, row); row%2 == 0 || query.Get("show") != "even" {
				want = append(want, row)
			}
		}
		open := func(link string) table[int] {
			query, _ := url.ParseQuery(link[1:])
			return newTable(query, all, filter[int]{"even", func(row int) bool { return row%2 == 0 }})
		}
		page := open("?" + typed)
		for page.Pager.Previous != "" {
			page = open(page.Pager.Previous)
		}
		got := slices.Clone(page.Rows)
		for page.Pager.Next != "" {
			page = open(page.Pager.Next)
			got = append(got, page.Rows...)
		}
		if !slices.Equal(got, want) {
			t.Fatalf("got %v, want %v", got, want)
		}
	})
}
