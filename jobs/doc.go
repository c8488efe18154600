// Package jobs is the API for writing MapReduce jobs. The built-in jobs use nothing else.
//
// To write a job:
//
//  1. Describe it as a [Job]: how to make a [Mapper] and, unless it only maps, a [Reducer].
//  2. Give it a name in a [Registry]. Every peer that runs the job must hold the same definition.
//  3. Run a [Spec] that names it, on a cluster or with package local.
//
// The engine promises that every input line reaches a mapper, that a reducer sees its keys in order with all of
// their values, and that the output appears whole or not at all. A task may run more than once, even twice at the
// same time, so its only effect should be what it emits. Maps need not be deterministic.
//
// Keys and values are bytes. A slice that the engine hands to a job is valid only during that call, and the engine
// copies whatever a job emits, so neither side allocates for a record.
package jobs
