package batch

// These serve the plain reading, which stands outside the package since the sieve imports it.
var CutChecksum, CutSized = cutChecksum, cutSized

const MaxProperties = maxProperties
