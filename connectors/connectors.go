// Package connectors holds the contracts between the runtime and the places
// that rows come from and go to. Its subpackages implement them.
//
// A source is a set of partitions that can be read again from any position,
// and a sink publishes a numbered range of rows together with the number, or
// neither. Exactly-once needs no more than that.
package connectors
