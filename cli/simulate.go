package cli

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"time"

	"al.essio.dev/pkg/shellescape"
	"github.com/spf13/cobra"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/simulate"
	"github.com/starling/starling/simulate/report"
	"github.com/starling/starling/simulate/scenario"
)

type simulateFlags struct {
	seed                          uint64
	peers                         int
	duration                      time.Duration
	program                       string
	html                          string
	list, plan, processes, asJSON bool
	logLevel                      string
}

func simulateCommand() *cobra.Command {
	var f simulateFlags
	command := &cobra.Command{
		Use: "simulate [SCENARIO]", Short: "Put a throwaway cluster through faults, and check its promises", Args: cobra.MaximumNArgs(1),
		Long: `Run a throwaway cluster through faults under a workload of files and jobs, and check its promises.

SCENARIO is a name from --list or a YAML file. Without one, the seed picks a mix of all faults. The peers run in this
process on a simulated network, disk and clock, and touch no real cluster. A seed fixes the plan of faults, not the
schedule of goroutines, so a failure may take several runs to show again.`,
		RunE: func(command *cobra.Command, args []string) error {
			if f.list {
				return listScenarios(command.OutOrStdout(), f.asJSON)
			}
			if !command.Flags().Changed("seed") {
				f.seed = rand.N[uint64](1e9)
			}
			return f.simulate(command, append(args, scenario.Default)[0])
		},
	}
	flags := command.Flags()
	flags.Uint64Var(&f.seed, "seed", 0, "`N` that picks the plan (default: at random)")
	flags.IntVar(&f.peers, "peers", 0, "`N` peers at the start (default: the scenario's, or 3 to 9 by the seed)")
	flags.DurationVar(&f.duration, "duration", 0, "how long the faults and the workload last (default: the scenario's)")
	flags.StringVar(&f.html, "html", "", "`FILE` for the timeline (default: one in the temporary directory)")
	flags.BoolVar(&f.processes, "processes", false, "run real processes on loopback, with SIGKILL and SIGSTOP")
	flags.StringVar(&f.program, "program", "", "with --processes, also run this Go job `FILE`, which must count words as wordcount does")
	flags.BoolVar(&f.list, "list", false, "list the built-in scenarios")
	flags.BoolVar(&f.plan, "plan", false, "print the seed's plan as a scenario, and run nothing")
	flags.BoolVar(&f.asJSON, "json", false, "print the whole report as JSON")
	flags.StringVar(&f.logLevel, "peer-log", "", "`LEVEL` from which the simulated peers' logs go to standard error")
	return command
}

func listScenarios(w io.Writer, asJSON bool) error {
	all, err := scenario.Builtin()
	if err != nil {
		return err
	}
	type listed struct {
		Name        string `json:"name"`
		Description string `json:"description"`
		Processes   bool   `json:"processes"`
	}
	var list []listed
	for _, s := range all {
		list = append(list, listed{s.Name, s.Description, s.NeedsSimulation() == ""})
	}
	if asJSON {
		return printJSON(w, list)
	}
	table := newTable(w)
	fmt.Fprintln(table, "SCENARIO\t--processes\tWHAT HAPPENS")
	for _, s := range list {
		fmt.Fprintf(table, "%s\t%s\t%s\n", s.Name, map[bool]string{true: "yes", false: "no"}[s.Processes], s.Description)
	}
	return table.Flush()
}

func (f simulateFlags) options(command *cobra.Command) (options simulate.Options, err error) {
	if f.logLevel != "" {
		var level slog.Level
		if err := level.UnmarshalText([]byte(f.logLevel)); err != nil {
			return options, misuse("--peer-log: %w", err)
		}
		options.Log = slog.New(slog.NewTextHandler(command.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	}
	if options.Program = f.program; f.processes {
		options.Binary, err = os.Executable()
	} else if f.program != "" {
		err = misuse("--program needs --processes")
	}
	return options, err
}

func (f simulateFlags) simulate(command *cobra.Command, name string) error {
	s, err := scenario.Load(name)
	if err != nil {
		return err
	}
	s.Peers, s.Duration = cmp.Or(f.peers, s.Peers), cmp.Or(f.duration, s.Duration)
	plan, err := s.Plan(f.seed, f.processes)
	if err != nil {
		return err
	}
	if f.plan {
		return plan.Write(command.OutOrStdout())
	}
	options, err := f.options(command)
	if err != nil {
		return err
	}
	page, err := f.createPage() // before the run, so that a bad path does not waste it
	if err != nil {
		return err
	}
	replay := f.replay(plan)
	fmt.Fprintln(command.ErrOrStderr(), "Running:", terminal.Printable(replay))
	result, err := simulate.Run(command.Context(), plan, options)
	if err != nil {
		return errors.Join(err, discardPage(page))
	}
	result.Replay = replay
	if err := errors.Join(result.WriteHTML(page), page.Close(), f.print(command.OutOrStdout(), result)); err != nil {
		return err
	}
	fmt.Fprintln(command.ErrOrStderr(), "Timeline:", terminal.Printable(page.Name()))
	if !result.Passed {
		return errReported
	}
	return nil
}

func (f simulateFlags) createPage() (*os.File, error) {
	if f.html != "" {
		return os.Create(filepath.Clean(f.html))
	}
	return os.CreateTemp("", fmt.Sprintf("peer-simulate-%d-*.html", f.seed))
}

// discardPage spares a name that is more than the empty page, such as /dev/null or a link.
func discardPage(page *os.File) error {
	if info, err := os.Lstat(page.Name()); err != nil || !info.Mode().IsRegular() {
		return page.Close()
	}
	return errors.Join(page.Close(), os.Remove(page.Name()))
}

func (f simulateFlags) print(w io.Writer, result *report.Report) error {
	if f.asJSON {
		return printJSON(w, result)
	}
	return result.WriteText(w)
}

func (f simulateFlags) replay(plan scenario.Plan) string {
	words := []string{"peer simulate", shellescape.Quote(plan.Name), fmt.Sprint("--seed ", plan.Seed), fmt.Sprint("--peers ", plan.Peers), fmt.Sprint("--duration ", plan.Duration)}
	if f.processes {
		words = append(words, "--processes")
	}
	if f.program != "" {
		words = append(words, "--program", shellescape.Quote(f.program))
	}
	return strings.Join(words, " ")
}
