package cli

import (
	"errors"
	"fmt"
	"maps"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/builtin"
	"github.com/starling/starling/jobs/hadoop"
	"github.com/starling/starling/jobs/streaming"
)

// exitCodes are those of one of Hadoop's programs. A job that starts and then fails gives 1 with all of them.
type exitCodes struct{ usage, launch exitCode }

// exitThrown is what Hadoop's examples exit with after an exception.
const exitThrown = 255

var streamingCodes = exitCodes{usage: 1, launch: 5}

// translate reports an error that has a code of Hadoop's.
func (c exitCodes) translate(command *cobra.Command, err error) error {
	_, misused := errors.AsType[usageError](err)
	_, unlaunched := errors.AsType[launchError](err)
	if !misused && !unlaunched || command.Context().Err() != nil {
		return err
	}
	if !errors.Is(err, errReported) {
		complain(command, err)
	}
	if misused {
		return c.usage
	}
	return c.launch
}

var streamingJar, examplesJar = regexp.MustCompile(`^hadoop.*streaming.*\.jar$`), regexp.MustCompile(`^hadoop.*examples.*\.jar$`)

// examples are the programs of Hadoop's examples jar that are built-in jobs, with their codes for a bad command line.
var examples = map[string]exitCode{"wordcount": 2, "grep": 2, "sort": 2, "teragen": 2, "terasort": 2, "teravalidate": 1}

func listExamples() string { return strings.Join(slices.Sorted(maps.Keys(examples)), ", ") }

func jarCommand() *cobra.Command {
	return jobLineCommand(&cobra.Command{
		Use: "jar JAR ARGS...", Short: "Run Hadoop Streaming, or one of Hadoop's examples",
		Long: `Run what one of Hadoop's own jars would. The jar is known by its name, and need not exist.

  hadoop-streaming*.jar OPTION...                      see 'peer mapred streaming -help'
  hadoop-*examples*.jar EXAMPLE [-m N] [-r N] ARGS...  ` + listExamples(),
	}, func(line *jobLine, args []string) error {
		jar, words, err := line.takeName(args)
		switch {
		case err != nil:
			return err
		case jar == "":
			return pflag.ErrHelp
		case streamingJar.MatchString(path.Base(jar)):
			if len(words) > 0 && strings.EqualFold(words[0], "streamjob") {
				words = words[1:]
			}
			return streamingCodes.translate(line.command, runStreaming(line, words))
		case !examplesJar.MatchString(path.Base(jar)):
			return fmt.Errorf("%s is not Hadoop's streaming or examples jar, and Starling runs no Java. %s", jar, hadoop.Alternatives)
		}
		name, words, err := line.takeName(words)
		codes := exitCodes{usage: exitThrown, launch: exitThrown}
		if usage, exists := examples[name]; exists {
			codes.usage, err = usage, runExample(line, name, words)
		} else if err == nil {
			err = misuse("there is no example named %q; the examples are %s", name, listExamples())
		}
		return codes.translate(line.command, err)
	})
}

// runExample runs a built-in job with the defaults of Hadoop's.
func runExample(line *jobLine, name string, words []string) error {
	line.defaults[string(hadoop.Maps)], line.defaults[string(hadoop.Reduces)] = "2", "1"
	line.addOption("m", "", line.setter(hadoop.Maps))
	line.addOption("r", "", line.setter(hadoop.Reduces))
	if name == "sort" {
		return runSortExample(line, words)
	}
	if name == "wordcount" {
		line.defaults[string(hadoop.Partitioner)] = string(hadoop.HashPartitioner)
	}
	// A regular expression may start with a dash.
	words, err := line.takeOptions(words, func(string) bool { return name == "grep" })
	if err != nil {
		return err
	}
	return line.run(name, func(spec *jobs.Spec) error {
		err := builtin.Registry().Parse(spec, words)
		if err == nil && name == "grep" {
			spec.Inputs = hadoop.SplitPaths(spec.Inputs[0])
		}
		return err
	})
}

// runSortExample sorts lines, where Hadoop would look for a SequenceFile. Given a format, it is a job with no mapper
// and no reducer of its own, which Streaming can run.
func runSortExample(line *jobLine, words []string) error {
	s := &streamingLine{jobLine: line}
	s.single("inFormat", "", &s.InputFormat)
	s.single("outFormat", "", &s.OutputFormat)
	s.single("outKey", "", new(string))
	s.single("outValue", "", new(string))
	const samplingWords = 3 // which Starling does not need
	if at := slices.Index(words, "-totalOrder"); at >= 0 {
		words, s.Partitioner = slices.Delete(words, at, min(len(words), at+1+samplingWords)), string(hadoop.TotalOrderPartitioner)
	}
	words, err := line.takeOptions(words, nil)
	switch {
	case err != nil:
		return err
	case len(words) != 2:
		return misuse("usage: sort [-r N] [-inFormat CLASS] [-outFormat CLASS] [-totalOrder RATE SAMPLES SPLITS] IN OUT")
	case s.InputFormat == "" && s.OutputFormat == "":
		return line.run("sort", func(spec *jobs.Spec) error {
			spec.Inputs, spec.Output = hadoop.SplitPaths(words[0]), words[1]
			return nil
		})
	}
	s.Inputs, s.Output, line.defaults[string(streaming.NewAPI)] = words[:1], words[1], "true"
	return line.run(streaming.Name, s.Apply)
}
