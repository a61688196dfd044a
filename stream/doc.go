// Package stream embeds Chronos in a Go program, and is a typed dataflow API for what SQL cannot say.
//
// A [Pipeline] is a description: sources such as [FromSlice] and [FromKafka] give a [Stream],
// steps such as [Map], [KeyBy], [Reduce] and [Process] give others, and sinks such as [Stream.To]
// take them. An [Engine] runs it on the runtime that SQL uses, with the same watermarks, state,
// checkpoints and connectors. It also runs SQL: see [Query] and [Engine.Serve].
//
// # Functions
//
// A step may run as several tasks, so the functions that it is given must be safe for concurrent
// use. Calls for one key come one at a time. A record may be shared with other readers of its stream,
// so a function must not change what a record points to, nor what it has emitted.
//
// If a function panics or returns an error, its record is set aside in chronos.rejects with a warning
// in the log, and the pipeline goes on. See [ErrorPolicy]. A mistake in building a pipeline is the error of running it.
//
// # Stored values
//
// Keys, state, accumulators, and records that reach a [KeyBy], a [Union] or a [Sink] are encoded. That
// covers booleans, numbers, strings and times, and arrays, slices, maps, pointers and structs of them,
// with their unexported fields. A type with MarshalBinary and UnmarshalBinary methods encodes itself.
// The structure of each stored type is recorded, and a pipeline in which one has changed is refused.
//
// # Rows
//
// Where a stream meets SQL, Kafka or files, a struct's exported fields are columns, and a value of any other
// type is one column named value. A field is named by a tag such as `chronos:"id"`, else by its json tag, else
// in snake case. `chronos:"id,key"` puts it in a Kafka record's key, and `chronos:"-"` leaves it out. NULL is a nil
// pointer, slice or map, and is read as the zero value of any other type. A type with MarshalText and UnmarshalText is a VARCHAR.
//
// # Concurrency
//
// One goroutine builds a pipeline, which must not change while it runs. An Engine and a [Job] are safe for concurrent use.
package stream
