// Package trace names the steps of Starling's protocols in the debug log. People read them there, and the
// simulator, which supplies the log's handler, draws them and cuts the power at them.
package trace

import (
	"context"
	"log/slog"
)

// Step is a moment in a protocol, on the peer that logs it.
type Step string

// The steps of commits.
const (
	LedgerSent      Step = "ledger-sent"      // a leader has sent entries that it has not synced itself
	LedgerCommitted Step = "ledger-committed" // a leader has applied a command and not yet answered
	TxnPrepared     Step = "txn-prepared"     // a transaction holds a lock and is not decided
	TxnDecided      Step = "txn-decided"      // a transaction has committed and still holds its locks
	JobElected      Step = "job-elected"      // a coordinator has won a term and started nothing
	JobRecorded     Step = "job-recorded"     // it has recorded as many finished tasks as the attribute Count says
	JobPublishing   Step = "job-publishing"   // every part is written and the output is not visible
	JobPublished    Step = "job-published"    // the output is visible and nobody has been told
)

// CommitSteps lists the steps above.
var CommitSteps = []Step{LedgerSent, LedgerCommitted, TxnPrepared, TxnDecided, JobElected, JobRecorded, JobPublishing, JobPublished}

// TaskEnded has the attributes Task, Took and, if the attempt failed, Failure.
const TaskEnded Step = "task-ended"

// The keys of attributes. A step is the first attribute of its record.
const (
	Key     = "step"
	Task    = "task"
	Count   = "count"
	Took    = "took"
	Failure = "failure"
)

// Mark logs a step. It costs next to nothing unless the log's level is debug.
func Mark(log *slog.Logger, step Step, details ...slog.Attr) {
	if ctx := context.Background(); log.Enabled(ctx, slog.LevelDebug) {
		log.LogAttrs(ctx, slog.LevelDebug, "reached", append([]slog.Attr{slog.String(Key, string(step))}, details...)...)
	}
}
