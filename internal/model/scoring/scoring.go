// Package scoring is what every kind of model offers to a selector.
package scoring

// Model is a trained or loaded model. It never changes, and is safe for concurrent use.
type Model interface {
	Describe() Description
	// Operation binds an operation such as "distance" or "centroid", with the index
	// that follows it in brackets, or -1. A TensorFlow model has one, named "".
	Operation(name string, index int) (Operation, error)
}

// Operation gives one number for a message's features.
type Operation struct {
	// Score takes one finite value for each of the model's features, and scratch space of at least
	// Scratch values. It changes only the scratch space, and does not allocate.
	Score   func(features, scratch []float64) float64
	Scratch int

	Least, Most float64 // no score is outside these, which may be infinite
	Whole       bool    // every score is a whole number, such as a class
}

// Feature is one input of a model.
type Feature struct {
	Name   string   // empty if the model does not name its inputs
	Values []string // of a nominal feature, which is given as a position in this list
}

// Description says what a model takes and gives, and how good it is.
type Description struct {
	Features []Feature
	Label    string   // the column that it predicts, if any
	Classes  []string // of a classifier, in order
	Rows     int      // that it was trained on
	Settings []Figure // the sizes in force, such as k
	Bytes    int      // about how much memory it holds
}

// Figure is a named number.
type Figure struct {
	Name  string
	Value float64
}
