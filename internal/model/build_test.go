package model

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"strings"
	"testing"
	"time"
)

// stalling makes files named slow* train until they are cancelled, and those named panic* panic.
func stalling(t *tuning) {
	t.workers = 2
	t.produce = func(ctx context.Context, m *material, function string) (product, error) {
		if strings.Contains(m.file, "slow") {
			<-ctx.Done()
		} else if strings.Contains(m.file, "panic") {
			panic("boom")
		}
		return produce(ctx, m, function)
	}
}

func TestOneTenantsTrainingDoesNotHoldUpAnother(t *testing.T) {
	f := newFixture(t, stalling)
	var slow []*Binding
	for i := range 5 {
		name := fmt.Sprint("slow", i, ".csv")
		f.put("tenants/a/"+name, line(10+i))
		slow = append(slow, f.slope("a", name))
	}
	f.until(func() bool { return f.trainings.Load() > 0 }, func() string { return "nothing trains" })
	f.put("m.csv", line(2))
	f.put("panic.csv", line(3))
	f.awaitError(f.slope("b", "panic.csv"), ErrUnusable, "boom")
	f.awaitScore(f.slope("b", "m.csv"), 2)
	f.awaitCounts(Counts{Ready: 1, Loading: len(slow), Unusable: 1})

	must(t, os.RemoveAll(f.at("tenants"))) // which cancels them
	f.put("next.csv", line(4))
	f.awaitScore(f.slope("a", "next.csv"), 4)
	runtime.KeepAlive(slow)
}

func TestTrainingHasADeadlineAndFilesASize(t *testing.T) {
	f := newFixture(t, stalling, func(t *tuning) { t.training = time.Millisecond })
	f.put("slow.csv", line(2))
	f.awaitError(f.slope("", "slow.csv"), ErrUnusable, "slow.csv: training took longer than 1ms")
	f.put("big.csv", "")
	must(t, os.Truncate(f.at("big.csv"), maxModelSize+1))
	f.awaitError(f.slope("", "big.csv"), ErrUnusable, "big.csv: it passes the limit of 128 MiB")
}

func TestMemoryIsBounded(t *testing.T) {
	f := newFixture(t, func(t *tuning) {
		t.memory, t.memoryOfEachTenant = 2<<20, 1<<20
		t.produce = func(ctx context.Context, m *material, function string) (product, error) {
			made, err := produce(ctx, m, function)
			made.description.Bytes = 1 << 20
			return made, err
		}
	})
	for slope, file := range []string{"tenants/a/1.csv", "tenants/a/2.csv", "3.csv", "4.csv"} {
		f.put(file, line(slope+1))
	}
	first := f.slope("a", "1.csv")
	f.awaitScore(first, 1)
	second := f.slope("a", "2.csv")
	f.awaitError(second, ErrUnusable, "the tenant's models past 1 MiB")
	f.put("tenants/a/1.csv", line(9))
	f.awaitScore(first, 9) // a model may always be replaced by one of its size

	third := f.slope("b", "3.csv")
	f.awaitScore(third, 3)
	fourth := f.slope("b", "4.csv")
	f.awaitError(fourth, ErrUnusable, "all models past 2 MiB")
	must(t, os.Remove(f.at("3.csv")))
	f.awaitScore(fourth, 4)
	runtime.KeepAlive(third)

	f.put("5.csv", line(5)) // the fourth is now unused, and makes way
	fifth := f.slope("b", "5.csv")
	f.until(func() bool { runtime.GC(); _, err := fifth.Current(); return err == nil }, func() string { return "no room was made" })
	f.awaitScore(first, 9)
	f.awaitError(second, ErrUnusable, "past")
}

func TestAnUnusedModelLingersAndIsThenFreed(t *testing.T) {
	f := newFixture(t)
	f.put("m.csv", line(2))
	ready, err := f.slope("", "m.csv").Wait(t.Context())
	must(t, err)
	f.until(func() bool { runtime.GC(); return f.Counts() == Counts{} }, func() string { return "the binding is held" })
	if again, err := f.slope("", "m.csv").Current(); again != ready {
		t.Errorf("a new binding has %v, %v", again, err)
	}
	f.until(func() bool {
		runtime.GC()
		f.mu.Lock()
		defer f.mu.Unlock()
		f.linger = 0
		return len(f.sources)+len(f.builds)+len(f.contents)+len(f.callers) == 0
	}, func() string { return "the model is held" })
}

func TestATenantsCallsAreBounded(t *testing.T) {
	f := newFixture(t, func(t *tuning) { t.callsOfEachTenant = 2 })
	f.put("m.csv", line(2))
	kept, passing := f.slope("a", "1.csv"), f.exists("a", "2.csv")
	refused := f.slope("a", "m.csv")
	f.awaitError(refused, ErrUnusable, "already make 2 different calls")
	_, before := refused.Current()
	if f.slope("a", "3.csv") != refused || f.slope("a", "1.csv") != kept || f.timesLogged("too many models") != 1 {
		t.Errorf("a refusal is not shared, or a known call is refused; the log has:\n%s", &f.logged)
	}
	f.awaitScore(f.slope("b", "m.csv"), 2)
	f.awaitRound()
	if _, now := refused.Current(); !errors.Is(now, before) {
		t.Error("the refusal changed while there was no room")
	}
	runtime.KeepAlive(passing)

	f.until(func() bool { runtime.GC(); _, now := refused.Current(); return !errors.Is(now, before) },
		func() string { return "the refused are not told of the room" })
	f.awaitScore(f.slope("a", "m.csv"), 2)
	runtime.KeepAlive(kept)
}

func TestTheSettingFeaturesLeavesAColumnOut(t *testing.T) {
	f := newFixture(t)
	rows := strings.Split(strings.TrimSpace(line(2)), "\n")
	f.put("m.csv", "share,"+rows[0]+"\n5%,"+strings.Join(rows[1:], "\n5%,"))
	slope := f.slope("", "m.csv")
	f.awaitError(slope, ErrUnusable, "in m.properties, as features=a,b")
	f.put("m.properties", "Features = x, ")
	f.awaitScore(slope, 2)
}
