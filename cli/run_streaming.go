package cli

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/starling/starling/cli/terminal"
	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/streaming"
)

const streamingSummary = "Run programs as the mapper and reducer, as Hadoop Streaming does"

// streamingLine has the options of Hadoop Streaming.
type streamingLine struct {
	*jobLine
	streaming.Options
	background, verbose bool
	help                strings.Builder
}

func runStreaming(line *jobLine, words []string) error {
	s := &streamingLine{jobLine: line}
	s.addOptions()
	line.command.Long = streamingSummary + ". A command is not given to a shell.\n\n" + s.help.String()
	others, err := line.takeOptions(words, nil)
	if err != nil {
		return err
	}
	if len(others) > 0 {
		return misuse("%q belongs to no option; a command of several words needs quotes, a list of -files commas, and a path -input or -output", others[0])
	}
	return line.run(streaming.Name, func(spec *jobs.Spec) error {
		line.detach = line.detach || s.background && !line.local
		err := s.Apply(spec)
		for _, name := range slices.Sorted(maps.Keys(spec.Settings)) {
			if s.verbose {
				fmt.Fprintln(line.command.ErrOrStderr(), terminal.Printable(name+"="+spec.Settings[name]))
			}
		}
		return err
	})
}

func (s *streamingLine) addOptions() {
	s.list("input", "`PATH...`: files, directories and patterns, also with commas between them", &s.Inputs)
	s.single("output", "`DIR` to make", &s.Output)
	s.single("mapper", "`COMMAND`, or one of Hadoop's stock classes", &s.Mapper)
	s.single("combiner", "`COMMAND` or class", &s.Combiner)
	s.single("reducer", "`COMMAND` or class, or aggregate, or NONE", &s.Reducer)
	s.single("numReduceTasks", "`N` reducers (default 1); with 0 the mappers' output is the job's", &s.Reducers)
	s.list("file", "`PATH...` of this machine, to put in each task's directory", &s.Files)
	s.add("cmdenv", "`NAME=VALUE` of a variable for the commands", appender(&s.Variables))
	s.single("partitioner", "`CLASS`: KeyFieldBasedPartitioner or HashPartitioner", &s.Partitioner)
	s.single("inputformat", "`CLASS`: TextInputFormat, KeyValueTextInputFormat or NLineInputFormat", &s.InputFormat)
	s.single("outputformat", "`CLASS`: TextOutputFormat or NullOutputFormat", &s.OutputFormat)
	s.single("io", "`FORM` of the commands' lines: text or keyonlytext", &s.IO)
	s.toggle("lazyOutput", "leave out the parts that are empty", &s.LazyOutput)
	s.toggle("background", "the same as --detach", &s.background)
	s.toggle("verbose", "list the job's properties", &s.verbose)

	// Hadoop's older spellings, and what has no counterpart.
	s.add("jobconf", "", s.define)
	s.add("dfs", "", s.setter(hadoop.FileSystem))
	s.add("additionalconfspec", "", appender(&s.confs))
	s.list("cacheFile", "", &s.CacheFiles)
	s.list("cacheArchive", "", &s.CacheArchives)
	s.toggle("info", "", new(bool))
	s.toggle("debug", "", new(bool))
	for _, name := range []string{"mapdebug", "reducedebug"} {
		s.addIgnored(name, "a job that fails shows its task's log, and 'peer job replay' runs the task again")
	}
	s.add("inputreader", "", func(string) error {
		return errors.New("it names a Java class; for records that are not lines, set textinputformat.record.delimiter")
	})
}

// add lists an option in the help if it has a usage.
func (s *streamingLine) add(name, usage string, set func(string) error) *pflag.Flag {
	flag := s.addOption(name, usage, set)
	if value, usage := pflag.UnquoteUsage(flag); usage != "" {
		if !strings.HasPrefix(usage, value) {
			value = ""
		}
		fmt.Fprintf(&s.help, "  %-24s %s\n", "-"+name+" "+value, usage)
	}
	return flag
}

func appender(list *[]string) func(string) error {
	return func(value string) error {
		*list = append(*list, value)
		return nil
	}
}

// single keeps the first value of an option that is repeated, as Hadoop does.
func (s *streamingLine) single(name, usage string, to *string) {
	s.add(name, usage, func(value string) error {
		if value == "" {
			return errors.New("it is empty")
		}
		if *to != "" {
			s.warn(fmt.Sprintf("only the first -%s counts", name))
		}
		*to = cmp.Or(*to, value)
		return nil
	})
}

func (s *streamingLine) list(name, usage string, to *[]string) {
	s.add(name, usage, appender(to)).Annotations = map[string][]string{severalWords: nil}
}

func (s *streamingLine) toggle(name, usage string, to *bool) {
	s.add(name, usage, func(value string) (err error) {
		*to, err = strconv.ParseBool(value)
		return err
	}).NoOptDefVal = "true"
}
