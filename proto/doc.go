// Package filterdpb is the gRPC contract between a broker's hook and the daemon.
// filterd.proto documents it field by field; "make generate" writes the Go code.
package filterdpb
