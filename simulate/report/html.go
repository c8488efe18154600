package report

import (
	_ "embed"
	"fmt"
	"html/template"
	"io"
	"math"
	"slices"

	"github.com/starling/starling/simulate/scenario"
)

//go:embed timeline.html
var timelineSource string

var timeline = template.Must(template.New("timeline").Parse(timelineSource))

// maxBars keeps the page of a long run quick to open. Past it, a row shows only some of the operations that went well.
const maxBars = 2000

type page struct {
	*Report
	Sections []section
	Ticks    []bar
	// End is where the faults stop.
	End float64
}

type section struct {
	Title string
	Rows  []row
}

type row struct {
	Label string
	Bars  []bar
}

// bar is placed in percent of its row.
type bar struct {
	Left, Width, Height float64
	Class, Tip          string
}

// WriteHTML writes a timeline that needs no other file, no network and no script.
func (r *Report) WriteHTML(w io.Writer) error {
	p := page{Report: r, End: r.percent(r.Duration), Sections: []section{
		{"Faults", r.rowEach(r.Faults, "fault")},
		{"Peers not running", r.rowsByPeer(r.Outages, "outage")},
		{"Operations, by the peer that was asked", r.rowsByPeer(r.Operations, "")},
		{"Jobs", r.rowEach(r.Jobs, "")},
		{"Task attempts", r.rowsByPeer(r.Tasks, "")},
		{"Recovery", r.recovery()},
	}}
	step := Seconds(math.Ceil(float64(r.Took) / 12))
	for at := Seconds(0); at < r.Took; at += step {
		p.Ticks = append(p.Ticks, bar{Left: r.percent(at), Tip: fmt.Sprintf("%gs", at)})
	}
	return timeline.Execute(w, p)
}

func (r *Report) percent(t Seconds) float64 { return math.Round(1e4*float64(max(t, 0)/r.Took)) / 100 }

func (r *Report) bar(s Span, class string) bar {
	if class == "" {
		class = string(s.Outcome)
	}
	tip := fmt.Sprintf("%s\n%s to %s, %s\n%s", s.What, s.Start, s.End, s.Outcome, s.Detail)
	return bar{Left: r.percent(s.Start), Width: r.percent(s.End - max(s.Start, 0)), Height: 100, Class: class, Tip: tip}
}

func (r *Report) rowEach(spans []Span, class string) (rows []row) {
	for _, span := range byStart(spans) {
		rows = append(rows, row{span.What, []bar{r.bar(span, class)}})
	}
	return rows
}

func (r *Report) rowsByPeer(spans []Span, class string) (rows []row) {
	for peer := range scenario.Peer(scenario.MaxPeers + 1) {
		own := slices.DeleteFunc(slices.Clone(spans), func(s Span) bool { return s.Peer != peer })
		next := row{Label: fmt.Sprint("peer ", peer)}
		for i, span := range own {
			if span.Outcome == Failed || span.Outcome == Unknown || i%(1+len(own)/maxBars) == 0 {
				next.Bars = append(next.Bars, r.bar(span, class))
			}
		}
		if len(own) > 0 {
			rows = append(rows, next)
		}
	}
	return rows
}

func (r *Report) recovery() []row {
	state, alive, short := row{Label: "state"}, row{Label: "peers alive"}, row{Label: "blocks short of copies"}
	mostAlive, mostShort := 1, 1
	for _, s := range r.Samples {
		mostAlive, mostShort = max(mostAlive, s.Alive), max(mostShort, s.UnderReplicated)
	}
	for i, s := range r.Samples {
		until := r.Samples[min(i+1, len(r.Samples)-1)].At
		draw := func(on *row, class, tip string, value, most int) {
			on.Bars = append(on.Bars, bar{r.percent(s.At), r.percent(until - s.At), float64(100 * value / most), class, fmt.Sprintf("%s: %s", s.At, tip)})
		}
		switch {
		case s.Settled:
			draw(&state, string(OK), "settled", 1, 1)
		case s.Available:
			draw(&state, string(Unknown), "serving, and not settled", 1, 1)
		default:
			draw(&state, string(Failed), "some shard has no leader", 1, 1)
		}
		draw(&alive, "level", fmt.Sprint(s.Alive, " alive"), s.Alive, mostAlive)
		draw(&short, "level", fmt.Sprint(s.UnderReplicated, " short"), s.UnderReplicated, mostShort)
	}
	return []row{state, alive, short}
}
