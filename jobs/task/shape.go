package task

import (
	"cmp"
	"path"
	"slices"

	"github.com/starling/starling/jobs"
	"github.com/starling/starling/jobs/codec"
	"github.com/starling/starling/ring/errs"
)

// defaultBytesPerReducer suits a job whose combiner shrinks its data.
const defaultBytesPerReducer = 128 << 20

// Shape is what planning needs to know of a stage: a jobs.Job without its code.
type Shape struct {
	Reads           []Read
	Input           jobs.Input
	Output          jobs.Output
	Reduces         bool
	TotalOrder      bool
	Reducers        int
	BytesPerReducer int64
}

// Read is a jobs.Source.
type Read struct {
	// Position is that of an earlier stage, or that of an input of the spec, or jobs.AllInputs.
	Position int
	IsStage  bool
}

// ShapesOf describes a job's stages.
func ShapesOf(stages []*jobs.Job) []Shape {
	shapes := make([]Shape, len(stages))
	for i, job := range stages {
		shape := Shape{
			Input: job.Input, Reduces: job.NewReducer != nil, TotalOrder: job.TotalOrder,
			Reducers: job.Reducers, BytesPerReducer: cmp.Or(job.BytesPerReducer, defaultBytesPerReducer),
		}
		for _, source := range job.Sources {
			read := Read{Position: source.Input}
			if source.Stage != nil {
				read = Read{Position: slices.Index(stages, source.Stage), IsStage: true}
			}
			shape.Reads = append(shape.Reads, read)
		}
		if len(job.Sources) == 0 {
			shape.Reads = []Read{{Position: jobs.AllInputs}}
		}
		if i == len(stages)-1 {
			shape.Output = job.Output
		}
		shapes[i] = shape
	}
	return shapes
}

// CheckShapes fails unless stages of these shapes can run on so many inputs. They may come from a user's program.
func CheckShapes(shapes []Shape, inputs int) error {
	if len(shapes) == 0 || len(shapes) > jobs.MaxStages {
		return errs.Invalid.New("a job has from 1 to %d stages, not %d", jobs.MaxStages, len(shapes))
	}
	read := 0
	for stage, shape := range shapes {
		if shape.Reducers < 0 || shape.Reducers > jobs.MaxReducers || shape.BytesPerReducer <= 0 {
			return errs.Invalid.New("a job has from 1 to %d reducers, each for some bytes", jobs.MaxReducers)
		}
		if err := shape.Input.Validate(); err != nil {
			return err
		}
		if extension := shape.Output.Compression; extension != "" && (extension != path.Ext(extension) || codec.ForFile(extension) == nil) {
			return errs.Invalid.New("the output's compression, %q, is not the extension of a codec", extension)
		}
		if len(shape.Reads) == 0 {
			return errs.Invalid.New("stage %d has no source", stage+1)
		}
		for _, source := range shape.Reads {
			switch at := source.Position; {
			case at < jobs.AllInputs || source.IsStage && (at < 0 || at >= stage):
				return errs.Invalid.New("stage %d has a source that does not exist", stage+1)
			case source.IsStage || shape.Input.Splitting == jobs.Generated:
			case max(at, 0) >= inputs:
				return errs.Invalid.New("the job needs %d or more inputs before its output, and has %d", max(at, 0)+1, inputs)
			case at == jobs.AllInputs:
				read = inputs
			default:
				read = max(read, at+1)
			}
		}
	}
	if read < inputs {
		return errs.Invalid.New("the job reads %d of the %d inputs that it was given; name a directory or a pattern to join several", read, inputs)
	}
	return nil
}
