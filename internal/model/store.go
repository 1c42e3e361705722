// Package model keeps the models of a directory ready for selectors. It trains or loads each in the
// background, once for each content, and swaps in a changed file. Using a model never waits or touches the disk.
//
// The directory itself is the common folder. A tenant's own is tenants/NAME, and is looked in first.
package model

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"time"
	"weak"

	"github.com/pulsar-filter/pulsar-filter/internal/model/learn"
)

// The functions that are not learners.
const (
	TensorFlow = "tensorflow"
	exists     = "model_exists"
)

// tuning holds a store's paces and bounds.
type tuning struct {
	poll     time.Duration // between looks at the directory
	settle   time.Duration // for which a file must stay the same, or gone, to be believed
	linger   time.Duration // for which an unused model is kept, since a rule that is replaced binds it again
	retry    time.Duration // after a failure that is not the content's
	training time.Duration // the longest

	workers                    int // a tenant may take all but one
	memory, memoryOfEachTenant int
	callsOfEachTenant          int // every look goes through all calls, under the lock
	produce                    func(context.Context, *material, string) (product, error)
}

func defaultTuning() tuning {
	return tuning{
		poll: time.Second, settle: time.Second, linger: 5 * time.Minute, retry: 30 * time.Second, training: 10 * time.Minute,
		workers: max(2, min(runtime.GOMAXPROCS(0)/4, 4)), memory: 1 << 30, memoryOfEachTenant: 256 << 20,
		callsOfEachTenant: 2000, produce: produce,
	}
}

// Store is a model directory. It is safe for concurrent use.
type Store struct {
	tuning
	dir     string
	log     *slog.Logger
	ctx     context.Context
	stop    context.CancelFunc
	running sync.WaitGroup
	wake    chan struct{}

	mu       sync.Mutex // never held across reading or training
	sources  map[sourceKey]*source
	builds   map[buildKey]*build
	contents map[contentKey]*content
	queue    fairQueue
	callers  map[string]*caller // by tenant
}

type sourceKey struct{ tenant, name string }

// source is a model's name, as one tenant sees it.
type source struct {
	sourceKey
	uses    map[string]*use // by function
	absence error           // says where it was looked for

	isLookedAt bool
	seen       sighting // at the last look
	seenSince  time.Time
	isSettled  bool // seen has lasted long enough
	isThere    bool // as model_exists says
	isDoubtful bool // no look has yet told whether it is there
}

// use is one function's model of a source.
type use struct {
	function  string
	calls     map[Call]*call
	idleSince time.Time // zero while it has a binding

	wanted *build   // of the newest settled files
	held   *content // in use, which may be older
	heldAs string   // the file that it came from
	fault  error    // why there is no newer model; it wraps nothing of ours
}

// call keeps a binding's state, which outlasts the binding.
type call struct {
	binding weak.Pointer[Binding]
	state   *state
	from    *content
	why     error // the obstacle that state was made from
	idle    time.Time
}

// Open watches a directory until Close. With a nil log it is quiet.
func Open(dir string, log *slog.Logger) (*Store, error) { return open(dir, log, defaultTuning()) }

// Watch is Open for a directory that may come later.
func Watch(dir string, log *slog.Logger) *Store { return watch(dir, log, defaultTuning()) }

func open(dir string, log *slog.Logger, t tuning) (*Store, error) {
	dir, err := checkDirectory(dir)
	if err != nil {
		return nil, err
	}
	return watch(dir, log, t), nil
}

func watch(dir string, log *slog.Logger, t tuning) *Store {
	if log == nil {
		log = slog.New(slog.DiscardHandler)
	}
	s := &Store{
		tuning: t, dir: dir, log: log, wake: make(chan struct{}, 1), queue: fairQueue{running: map[string]int{}, waiting: map[string][]*build{}},
		sources: map[sourceKey]*source{}, builds: map[buildKey]*build{}, contents: map[contentKey]*content{},
		callers: map[string]*caller{},
	}
	s.ctx, s.stop = context.WithCancel(context.Background())
	s.running.Go(s.watch)
	return s
}

func checkDirectory(dir string) (absolute string, err error) {
	if info, err := os.Stat(dir); err != nil {
		return "", fmt.Errorf("the model directory %q: %w", dir, causeOf(err))
	} else if !info.IsDir() {
		return "", fmt.Errorf("the model directory %q is a file; name the folder that holds it", dir)
	}
	return filepath.Abs(dir)
}

// Close ends watching and training. A model that is ready stays so, and one that is loading becomes unusable.
func (s *Store) Close() {
	s.mu.Lock()
	s.stop()
	s.publishAll()
	s.mu.Unlock()
	s.running.Wait()
}

// Call is what a selector asks of a model.
type Call struct {
	Tenant    string // empty sees only the common folder
	Function  string // in lower case
	Operation string
	Index     int // -1 if there is none
	Model     string
}

func (c Call) check() error {
	if err := checkName(c.Model); err != nil {
		return err
	}
	switch isTable := isTrainingData(c.Model); {
	case c.Function == exists:
	case c.Function == TensorFlow && isTable:
		return fmt.Errorf("%s is training data, and TensorFlow takes a SavedModel", c.Model)
	case c.Function == TensorFlow:
	case !slices.Contains(learn.Functions(), c.Function):
		return fmt.Errorf("there is no function %.40q", c.Function)
	case !isTable:
		return fmt.Errorf("%s learns from a file whose name ends in .arff or .csv, unlike %s", c.Function, c.Model)
	}
	return nil
}

// Bind starts to load the call's model, and returns at once. Equal calls share a binding.
// The model is freed some minutes after its last binding has become garbage.
func (s *Store) Bind(c Call) *Binding {
	if err := c.check(); err != nil {
		return newBinding(failed(ErrUnusable, err))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	key := sourceKey{c.Tenant, c.Model}
	if refusal := s.admit(key, c); refusal != nil {
		return refusal
	}
	src := s.sources[key]
	if src == nil {
		src = &source{sourceKey: key, uses: map[string]*use{}, absence: whereNot(c.Tenant, c.Model)}
		s.sources[key] = src
	}
	u := src.uses[c.Function]
	if u == nil {
		u = &use{function: c.Function, calls: map[Call]*call{}}
		src.uses[c.Function] = u
		s.lookSoon()
	}
	known := u.calls[c]
	if known == nil {
		known = &call{}
		u.calls[c] = known
		s.publish(src, u, c, known)
	}
	binding := known.binding.Value()
	if binding == nil {
		binding = newBinding(known.state)
		known.binding, known.idle, u.idleSince = weak.Make(binding), time.Time{}, time.Time{}
	}
	return binding
}

func (s *Store) lookSoon() {
	select {
	case s.wake <- struct{}{}:
	default:
	}
}

// Counts tallies the models that selectors name, one for each tenant, name and function.
type Counts struct {
	Ready, Loading, Missing, Unusable int
	Stale                             int // of those ready: the file has since been replaced by a bad one
}

// Counts leaves out calls of model_exists, and those that are refused for their name or their number.
func (s *Store) Counts() (counts Counts) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, src := range s.sources {
		for _, u := range src.uses {
			if u.function == exists || !u.idleSince.IsZero() {
				continue
			}
			switch kind, _ := s.obstacle(src, u); {
			case kind == nil:
				if counts.Ready++; u.fault != nil {
					counts.Stale++
				}
			case errors.Is(kind, ErrLoading):
				counts.Loading++
			case errors.Is(kind, ErrMissing):
				counts.Missing++
			default:
				counts.Unusable++
			}
		}
	}
	return counts
}
