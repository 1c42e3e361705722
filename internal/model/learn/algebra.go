package learn

import (
	"cmp"
	"errors"
	"math"
	"slices"

	"gonum.org/v1/gonum/blas"
	"gonum.org/v1/gonum/lapack"
	"gonum.org/v1/gonum/lapack/gonum"
)

var algebra gonum.Implementation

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
	// The greatest variance goes first. Further down, a date's would drown all others in rounding.
	order, columns := upTo(n), make([]float64, 0, n*n)
	slices.SortStableFunc(order, func(a, b int) int { return cmp.Compare(symmetric[b*n+b], symmetric[a*n+a]) })
	for _, a := range order {
		for _, b := range order {
			columns = append(columns, symmetric[a*n+b])
		}
	}
	// With the least workspace, as with the unblocked routines below, gonum starts no goroutines.
	ascending, work := make([]float64, n), make([]float64, 3*n)
	if !algebra.Dsyev(lapack.EVCompute, blas.Lower, n, columns, n, ascending, work, len(work)) {
		return nil, nil, errFactorisation
	}
	for i := n - 1; i >= 0; i-- {
		vector, lead := make([]float64, n), 0.0
		for at, c := range order {
			vector[c] = columns[at*n+i]
		}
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
// So ols misses a difference between two columns of a few millionths of their spread, and other
// learners miss greater ones. Such a difference needs a column of its own.
const negligible = 1e-12

// whitener is the inverse of a covariance's Cholesky factor: a lower triangle, row after row,
// that maps the distribution onto the standard one. ridge is added to the diagonal first.
func (j *job) whitener(covariance []float64, ridge float64) ([][]float64, error) {
	n := j.width
	if err := j.spend(n, n, n); err != nil {
		return nil, err
	}
	lower := slices.Clone(covariance)
	for i := range n {
		lower[i*n+i] += ridge + float64(negligible*lower[i*n+i])
	}
	if !algebra.Dpotf2(blas.Lower, n, lower, n) {
		return nil, errFactorisation
	}
	algebra.Dtrti2(blas.Lower, blas.NonUnit, n, lower, n)
	rows := make([][]float64, n)
	for i := range rows {
		rows[i] = slices.Clone(lower[i*n : i*n+i+1])
	}
	return rows, nil
}
