package savedmodel

// A model file is untrusted. These bound the memory and time of loading it, and of each score.
const (
	maxZipBytes          = 128 << 20
	maxZipDirectoryBytes = 1 << 20  // some thousands of files
	maxGraphBytes        = 16 << 20 // saved_model.pb, which takes about 10 kB a layer
	maxIndexBytes        = 1 << 20  // variables.index, which takes about 100 bytes a variable
	maxWeightBytes       = 64 << 20 // all shards, which may hold the optimizer's state too

	maxNameBytes = 1024
	maxFields    = 1 << 21 // read from Protobuf messages, each time counted anew
	maxSteps     = 50_000  // nodes, with every call expanded
	maxCallDepth = 32      // Keras nests two or three, and one more for each inner model
	maxRank      = 8

	maxFeatures = 4096
	maxValues   = 1 << 24 // in all tensors together, of which a weight takes two
	maxScratch  = 1 << 18 // values that each scoring goroutine holds

	// Work is counted in multiply-adds. A score holds up its subscription's dispatch,
	// so the largest takes milliseconds.
	maxScoreWork = 1 << 22
	maxLoadWork  = 1 << 27
)
