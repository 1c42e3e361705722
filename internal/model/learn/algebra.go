package learn

import (
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/mat"
)

var errFactorisation = errors.New("the features' covariance cannot be factorised; leave out columns that repeat others")

// scatter sums weight*(x-centre)(x-centre)ᵀ over some rows. It is width by width, row after row.
func (j *job) scatter(rows []int, centre func(row int) []float64) ([]float64, error) {
	n := j.width
	sums, gap := make([]float64, n*n), make([]float64, n)
	err := j.eachRow(len(rows), n*(n+8)/2, func(i int) {
		row := rows[i]
		copy(gap, j.row(row))
		addScaled(gap, -1, centre(row))
		for a, v := range gap {
			addScaled(sums[a*n:], j.weights[row]*v, gap[:a+1])
		}
	})
	for a := range n {
		for b := range a {
			sums[b*n+a] = sums[a*n+b]
		}
	}
	return sums, err
}

func (j *job) totalScatter() ([]float64, error) {
	return j.scatter(upTo(j.rows), func(int) []float64 { return j.means })
}

// eigen factorises a symmetric matrix. The greatest value comes first, and each vector's
// greatest coordinate is positive.
func (j *job) eigen(symmetric []float64) (values []float64, vectors [][]float64, err error) {
	n := j.width
	if err := j.spend(4, n, n, n); err != nil {
		return nil, nil, err
	}
	var factors mat.EigenSym
	if !factors.Factorize(mat.NewSymDense(n, symmetric), true) {
		return nil, nil, errFactorisation
	}
	var columns mat.Dense
	factors.VectorsTo(&columns)
	ascending := factors.Values(nil)
	for i := n - 1; i >= 0; i-- {
		vector, lead := mat.Col(nil, i, &columns), 0.0
		for _, v := range vector {
			// Coordinates often tie, and rounding must not choose between them.
			if math.Abs(v) > math.Abs(lead)+1e-6 {
				lead = v
			}
		}
		divide(vector, math.Copysign(1, lead))
		values, vectors = append(values, max(0, ascending[i])), append(vectors, vector)
	}
	return values, vectors, nil
}

// negligible is the share of the greatest eigenvalue below which another is rounding error.
const negligible = 1e-12

// whitener is the inverse of a covariance's Cholesky factor: a lower triangle, row after row,
// that maps the distribution onto the standard one. ridge is added to the diagonal first.
func (j *job) whitener(covariance []float64, ridge float64) ([][]float64, error) {
	n := j.width
	if err := j.spend(n, n, n); err != nil {
		return nil, err
	}
	padded := mat.NewSymDense(n, slices.Clone(covariance))
	for i := range n {
		padded.SetSym(i, i, padded.At(i, i)+ridge)
	}
	var factors mat.Cholesky
	if !factors.Factorize(padded) {
		return nil, errFactorisation
	}
	var lower, inverse mat.TriDense
	factors.LTo(&lower)
	if inverse.InverseTri(&lower) != nil {
		return nil, errFactorisation
	}
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = slices.Clone(inverse.RawTriangular().Data[i*n : i*n+i+1])
	}
	return rows, nil
}
