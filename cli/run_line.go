package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/shell"
	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/s3"
	"github.com/starling/starling/peer/config"
)

type runFlags struct {
	local, detach, overwrite, skipUnreadable, asJSON bool
	reducers, replication                            int
	queue                                            string
	taskMemory                                       int64
	keys                                             s3.Keys
}

// check refuses flags that would have no effect.
func (f runFlags) check(flags *pflag.FlagSet) error {
	switch {
	case f.local && f.detach:
		return errors.New("--detach needs a cluster, and cannot go with --local")
	case !f.local && (flags.Changed("cores") || flags.Changed("memory")):
		return errors.New("--cores and --memory need --local; on a cluster each peer has its own")
	}
	return nil
}

// jobLine is what the command line of any job may say, in Starling's flags and Hadoop's generic options.
type jobLine struct {
	command *cobra.Command
	runFlags
	// A property is taken from the first of these that has it.
	defined  map[string]string
	confs    []string // the last first
	defaults map[string]string

	files, archives []string
}

// jobLineCommand gives a command the flags of jobs. It gets its words unparsed, since some are not in pflag's syntax.
func jobLineCommand(command *cobra.Command, run func(*jobLine, []string) error) *cobra.Command {
	l := &jobLine{command: command, defined: map[string]string{}, defaults: map[string]string{}}
	command.DisableFlagParsing = true
	command.RunE = func(_ *cobra.Command, args []string) error { return run(l, args) }

	flags := command.Flags()
	flags.BoolVar(&l.local, "local", false, "run in this process on local paths, with no cluster")
	flags.BoolVar(&l.detach, "detach", false, "print the job's id and return at once")
	flags.BoolVar(&l.overwrite, "overwrite", false, "replace the output if it exists")
	flags.BoolVar(&l.skipUnreadable, "skip-unreadable", false, "leave out and list the input that cannot be read")
	flags.BoolVar(&l.asJSON, "json", false, "print the job's final status as JSON")
	flags.IntVar(&l.reducers, "reducers", 0, "`N` reducers, and so parts (default: from the size of the input, or 1 under Hadoop's options)")
	flags.StringVar(&l.queue, "queue", "", "`NAME` of the queue, which decides the job's share of a busy peer")
	flags.Func("replication", "`N` copies of the output (default: the peer's setting)", func(text string) (err error) {
		l.replication, err = config.ParseReplication(text)
		return err
	})
	flags.Func("task-memory", "`SIZE` of the memory that the programs of one task may use", func(text string) (err error) {
		l.taskMemory, err = config.ParseTaskMemory(text)
		return err
	})
	config.AddFlags(flags, config.ForClient|config.ForTasks)

	flags.FuncP("define", "D", "set a property, given as `NAME=VALUE`", l.define)
	flags.StringArrayVar(&l.confs, "conf", nil, "Hadoop XML `FILE` of properties")
	flags.StringArrayVar(&l.files, "files", nil, "`PATH[#NAME],...` to put in each task's directory")
	flags.StringArrayVar(&l.archives, "archives", nil, "`PATH[#NAME],...` to unpack there")
	flags.Func("fs", "`URI` of the job's file system; file:/// is the same as --local", l.setter(hadoop.FileSystem))
	l.addIgnored("jt", "the cluster is found as for any command")
	l.addIgnored("libjars", "Starling runs no Java")
	return command
}

func (l *jobLine) define(text string) error {
	if name, value, found := strings.Cut(text, "="); found {
		hadoop.Define(l.defined, name, value)
	} else {
		l.warn(fmt.Sprintf("-D %s has no effect, since it is not NAME=VALUE", text))
	}
	return nil
}

func (l *jobLine) setter(name hadoop.Property) func(string) error {
	return func(value string) error { return l.define(string(name) + "=" + value) }
}

func (l *jobLine) addIgnored(name, reason string) {
	l.addOption(name, "", func(string) error {
		l.warn(fmt.Sprintf("-%s has no effect: %s", name, reason))
		return nil
	})
}

// addOption adds one of Hadoop's, which pflag's help would show with two dashes.
func (l *jobLine) addOption(name, usage string, set func(string) error) *pflag.Flag {
	l.command.Flags().Func(name, usage, set)
	flag := l.command.Flags().Lookup(name)
	flag.Hidden = true
	return flag
}

func (l *jobLine) warn(text string) {
	fmt.Fprintf(l.command.ErrOrStderr(), "%s: warning: %s\n", l.command.CommandPath(), terminal.Printable(text))
}

// run launches the named job. fill adds to its spec whatever the job's own words say.
func (l *jobLine) run(name string, fill func(*jobs.Spec) error) error {
	spec := jobs.Spec{Name: name, Settings: l.defaults, Reducers: l.reducers, Overwrite: l.overwrite, SkipUnreadable: l.skipUnreadable}
	if err := l.complete(&spec, fill); err != nil {
		return usageError{err}
	}
	for _, warning := range hadoop.Warnings(spec.Settings) {
		l.warn(warning)
	}
	if len(l.keys) > 0 && !l.local {
		l.warn(strings.Join(slices.Sorted(maps.Keys(l.keys)), ", ") + ": keys for S3 are not sent to a cluster, whose peers use their own")
	}
	err := launch(l.command, spec, l.runFlags)
	if _, refused := errors.AsType[launchError](err); !refused && errors.Is(err, errReported) {
		for _, name := range unshipped(spec) {
			fmt.Fprintf(l.command.ErrOrStderr(), "A task has only the files that are shipped with it. To ship %[1]s, add: -files %[1]s\n", terminal.Printable(name))
		}
	}
	return err
}

func (l *jobLine) complete(spec *jobs.Spec, fill func(*jobs.Spec) error) error {
	for _, file := range l.confs {
		if err := hadoop.ReadConf(file, func(name, value string) { hadoop.Define(spec.Settings, name, value) }); err != nil {
			return fmt.Errorf("-conf %s: %w", file, err)
		}
	}
	maps.Copy(spec.Settings, l.defined)
	l.keys = s3.TakeKeys(spec.Settings) // before another property can take one in
	hadoop.Expand(spec.Settings)
	if l.reducers != 0 {
		delete(spec.Settings, string(hadoop.Reduces))
	}
	hadoop.FileList{Local: true}.Add(spec, strings.Join(l.files, ","))
	hadoop.FileList{Local: true, Archives: true}.Add(spec, strings.Join(l.archives, ","))
	if err := cmp.Or(fill(spec), hadoop.Apply(spec), findLocalFiles(spec.Files)); err != nil {
		return err
	}
	spec.Queue, spec.Replication = cmp.Or(l.queue, spec.Queue), cmp.Or(l.replication, spec.Replication)
	spec.Map.Memory, spec.Reduce.Memory = cmp.Or(l.taskMemory, spec.Map.Memory), cmp.Or(l.taskMemory, spec.Reduce.Memory)
	system := spec.Settings[string(hadoop.FileSystem)]
	l.local = l.local || system == "local" || strings.HasPrefix(system, "file:")

	if err := cmp.Or(spec.Validate(), l.check(l.command.Flags())); err != nil || strings.Contains(spec.Name, "/") || spec.Copy != nil {
		return err
	}
	_, err := builtin.Registry().Build(*spec)
	return err
}

// findLocalFiles turns the URIs of files to ship into paths, which must exist.
func findLocalFiles(files []jobs.File) (err error) {
	for i, file := range files {
		if !file.Local {
			continue
		}
		if files[i].Path, err = shell.LocalPath(file.Path); err != nil {
			return err
		}
		if _, err := os.Stat(files[i].Path); err != nil {
			return fmt.Errorf("side file %s: %w", file.Path, errors.Unwrap(err))
		}
	}
	return nil
}
