module github.com/pulsar-filter/pulsar-filter

go 1.26.0

require (
	github.com/golang/snappy v1.0.0
	github.com/klauspost/compress v1.20.5
	github.com/pierrec/lz4/v4 v4.1.34
	golang.org/x/text v0.45.0
	google.golang.org/protobuf v1.36.12
)
