package jobs

import (
	"maps"
	"slices"
	"strings"

	"github.com/starling/starling/ring/errs"
)

// MaxReducers bounds the parts of a job's output. Each sorted run of a map keeps an index entry for every reducer.
const MaxReducers = 10_000

// Spec names a job and what to run it on. It can be encoded, and any peer builds the same job from it.
type Spec struct {
	Name string
	Args []string
	// Inputs are files, directories and glob patterns.
	Inputs []string
	// Output is the directory to make.
	Output string
	// Reducers is chosen from the size of the input if it is zero.
	Reducers int
	// Replication is the number of copies of the output, or zero for the storage's default.
	Replication int
	// Overwrite lets the output replace whatever has its name.
	Overwrite bool
}

// Definition is a job that can be run by name.
type Definition struct {
	// Summary says in one line what the job does.
	Summary string
	// Args names the arguments that come before the inputs.
	Args []string
	// Build is given one value for each of Args. It must make the same job from them on every peer.
	Build func(args []string) (Job, error)
}

// Registry holds definitions by name.
type Registry map[string]Definition

// Usage returns the command line of the named job, such as "wordcount IN... OUT".
func (r Registry) Usage(name string) string {
	return strings.Join(slices.Concat([]string{name}, r[name].Args, []string{"IN...", "OUT"}), " ")
}

// Parse makes a spec from the words that follow a job's name on a command line.
func (r Registry) Parse(name string, words []string) (Spec, error) {
	definition, err := r.find(name)
	if err != nil {
		return Spec{}, err
	}
	inputs, output := len(definition.Args), len(words)-1
	if output <= inputs {
		return Spec{}, r.misused(name)
	}
	return Spec{Name: name, Args: words[:inputs], Inputs: words[inputs:output], Output: words[output]}, nil
}

// Build makes the job that spec names.
func (r Registry) Build(spec Spec) (Job, error) {
	definition, err := r.find(spec.Name)
	if err != nil {
		return Job{}, err
	}
	if len(spec.Args) != len(definition.Args) || len(spec.Inputs) == 0 || spec.Output == "" || slices.Contains(spec.Inputs, "") {
		return Job{}, r.misused(spec.Name)
	}
	if spec.Reducers < 0 || spec.Reducers > MaxReducers {
		return Job{}, errs.Invalid.New("a job has from 1 to %d reducers, not %d", MaxReducers, spec.Reducers)
	}
	job, err := definition.Build(spec.Args)
	if err != nil {
		return Job{}, errs.Invalid.New("%s: %w", spec.Name, err)
	}
	return job, job.validate()
}

func (r Registry) find(name string) (Definition, error) {
	definition, ok := r[name]
	if !ok {
		return Definition{}, errs.Invalid.New("there is no job named %q; the jobs are %s",
			name, strings.Join(slices.Sorted(maps.Keys(r)), ", "))
	}
	return definition, nil
}

func (r Registry) misused(name string) error { return errs.Invalid.New("usage: %s", r.Usage(name)) }
