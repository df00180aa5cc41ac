package lifecycle

import (
	"context"
	"errors"
	"testing"
	"time"

	"github.com/mlirjit/mlirjit/internal/run/report"
)

func (f fixture) wantThreads(m *Module, least, most int) {
	f.Helper()
	if threads := m.leftThreads(false); len(threads) < least || len(threads) > most {
		f.Errorf("the module has %d threads, want %d to %d", len(threads), least, most)
	}
}

const parallelSource = `
	void __mlirjit_parallel(void (*)(void *, int64_t, int64_t), void *, int64_t, int64_t), host(void);
	int64_t __mlirjit_threads(void);
	int64_t threads(void) { return __mlirjit_threads(); }

	static void mark(void *marks, int64_t begin, int64_t end) { while (begin < end) ((char *)marks)[begin++]++; }
	int64_t covered(int64_t count, int64_t cost) {
		char *marks = calloc(count + 1, 1);
		__mlirjit_parallel(mark, marks, count, cost);
		int64_t once = -marks[count];
		for (int64_t i = 0; i < count; i++) once += marks[i] == 1;
		free(marks);
		return once;
	}
	static void nest(void *sum, int64_t begin, int64_t end) { for (; begin < end; begin++) __atomic_add_fetch((int64_t *)sum, covered(100, 1 << 20), 5); }
	int64_t nested(void) { int64_t sum = 0; __mlirjit_parallel(nest, &sum, 50, 1 << 20); return sum; }

	// Each of two threads waits for the other, so the region can end only if both take part.
	struct meeting { pthread_barrier_t barrier; pthread_t caller; int64_t failure; };
	static void meet(void *env, int64_t begin, int64_t end) {
		struct meeting *m = env;
		pthread_barrier_wait(&m->barrier);
		if (m->failure == 1 && pthread_self() != m->caller) abort();
		if (m->failure == 2) host();
	}
	void together(int64_t failure) {
		struct meeting m = {.caller = pthread_self(), .failure = failure};
		pthread_barrier_init(&m.barrier, 0, 2);
		__mlirjit_parallel(meet, &m, 2, 1 << 30);
		say("after|");
	}
	DOWN static void down(void) { if (covered(1000, 1 << 20) != 1000) abort(); }
`

func TestParallelRegions(t *testing.T) {
	f := newFixture(t)
	program := f.program(parallelSource)
	options := Options{OwnThread: true, Threads: 3, Hosts: hosts{"host": func([]uint64) error { return errHost }}}
	m := f.load(program, options)
	f.wantResult(m, 3, "threads")
	f.wantResult(m, 1000, "covered", 1000, 2)
	f.wantThreads(m, 1, 1)
	for _, count := range []uint64{0, 1, 2, 3, 7, 64, 1001, 100003} {
		for _, cost := range []uint64{0, 1, 100, 9000, 1 << 62} {
			f.wantResult(m, count, "covered", count, cost)
		}
	}
	f.wantThreads(m, 3, 3)
	f.wantResult(m, 5000, "nested")

	time.Sleep(5 * time.Millisecond) // the workers go to sleep
	f.call(m, "together", 0)
	f.wantSaid("after")
	if _, err := try(m, "together", 2); !errors.Is(err, errHost) {
		t.Errorf("a host's error comes back as %v", err)
	}
	_, err := try(m, "together", 1)
	f.wantError(err, "the module called abort")
	f.wantSaid("")
	f.close(m)
	f.wantThreads(m, 0, 0)

	options.OwnThread = false
	m = f.load(program, options)
	results := make(chan uint64)
	for range 4 {
		go func() {
			var total uint64
			for range 2000 {
				covered, _ := try(m, "covered", 100, 1000)
				total += covered
			}
			results <- total
		}()
	}
	for range 4 {
		if total := <-results; total != 2000*100 {
			t.Errorf("concurrent regions covered %d", total)
		}
	}
}

const asyncSource = `
	#define RUNTIME(name) mlirAsyncRuntime##name
	void *RUNTIME(CreateToken)(void), *RUNTIME(CreateValue)(int64_t), *RUNTIME(CreateGroup)(int64_t), *RUNTIME(GetValueStorage)(void *);
	void RUNTIME(Execute)(void *, void (*)(void *)), RUNTIME(AwaitTokenAndExecute)(void *, void *, void (*)(void *));
	void RUNTIME(EmplaceToken)(void *), RUNTIME(EmplaceValue)(void *), RUNTIME(SetTokenError)(void *), RUNTIME(DropRef)(void *, int64_t);
	void RUNTIME(AwaitToken)(void *), RUNTIME(AwaitValue)(void *), RUNTIME(AwaitAllInGroup)(void *), host(void);
	int64_t RUNTIME(AddTokenToGroup)(void *, void *);
	_Bool RUNTIME(IsGroupError)(void *);
	static void finish(void *token) { RUNTIME(AwaitToken)(token); RUNTIME(DropRef)(token, 1); }

	int64_t fibonacci(int64_t);
	static void fibonacci_task(void *value) { int64_t *n = RUNTIME(GetValueStorage)(value); *n = fibonacci(*n); RUNTIME(EmplaceValue)(value); }
	int64_t fibonacci(int64_t n) {
		if (n < 2) return n;
		void *values[2];
		int64_t sum = 0;
		for (int i = 0; i < 2; i++) {
			*(int64_t *)RUNTIME(GetValueStorage)(values[i] = RUNTIME(CreateValue)(8)) = n - 1 - i;
			RUNTIME(Execute)(values[i], fibonacci_task);
		}
		for (int i = 0; i < 2; i++) {
			RUNTIME(AwaitValue)(values[i]);
			sum += *(int64_t *)RUNTIME(GetValueStorage)(values[i]);
			RUNTIME(DropRef)(values[i], 1);
		}
		return sum;
	}

	// Each task waits for the one that is started after it.
	static void link_task(void *env) { void **tokens = env; finish(tokens[1]); RUNTIME(EmplaceToken)(tokens[0]); }
	void chain(int64_t length, int64_t blocking) {
		void **tokens = malloc((length + 1) * sizeof *tokens);
		for (int64_t i = 0; i <= length; i++) tokens[i] = RUNTIME(CreateToken)();
		for (int64_t i = 0; i < length; i++)
			blocking ? RUNTIME(Execute)(tokens + i, link_task) : RUNTIME(AwaitTokenAndExecute)(tokens[i + 1], tokens + i, link_task);
		RUNTIME(Execute)(tokens[length], RUNTIME(EmplaceToken));
		finish(tokens[0]);
		free(tokens);
	}

	static void gated_task(void *gate) { finish(gate); }
	void RUNTIME(AddRef)(void *, int64_t);
	void gated(int64_t count) {
		void *gate = RUNTIME(CreateToken)();
		RUNTIME(AddRef)(gate, count - 1);
		while (count--) RUNTIME(Execute)(gate, gated_task);
		RUNTIME(EmplaceToken)(gate);
	}

	int64_t group_fails(int64_t size, int64_t failing) {
		void *group = RUNTIME(CreateGroup)(size);
		for (int64_t i = 0; i < size; i++) {
			void *token = RUNTIME(CreateToken)();
			RUNTIME(Execute)(token, i == failing ? RUNTIME(SetTokenError) : RUNTIME(EmplaceToken));
			if (RUNTIME(AddTokenToGroup)(token, group) != i) abort();
			RUNTIME(DropRef)(token, 1);
		}
		RUNTIME(AwaitAllInGroup)(group);
		int64_t failed = RUNTIME(IsGroupError)(group);
		RUNTIME(DropRef)(group, 1);
		return failed;
	}

	static void host_task(void *token) { host(); RUNTIME(EmplaceToken)(token); }
	static void abort_task(void *token) { abort(); }
	static void slow_task(void *text) { usleep(20000); say("%s|", (char *)text); }
	void *start_host(void) { void *token = RUNTIME(CreateToken)(); RUNTIME(Execute)(token, host_task); return token; }
	void await_host(void) { finish(start_host()); }
	void await_abort(void) { void *token = RUNTIME(CreateToken)(); RUNTIME(Execute)(token, abort_task); finish(token); }
	void abort_early(void) { char text[] = "on_the_stack"; RUNTIME(Execute)(text, slow_task); abort(); }
	DOWN static void down(void) { say("down|"); RUNTIME(Execute)("task_of_destructor", slow_task); }
	SAYS(last, __attribute__((destructor(200))))
`

func TestAsync(t *testing.T) {
	f := newFixture(t)
	program := f.program(asyncSource)
	const teardown = "down task_of_destructor last"
	load := func(threads int, host func() error) *Module {
		return f.load(program, Options{OwnThread: true, Threads: threads, Hosts: hosts{"host": func([]uint64) error { return host() }}})
	}

	other := load(2, nil)
	for _, threads := range []int{1, 3} {
		var m *Module
		m = load(threads, func() error { _, err := try(m, "fibonacci", 6); return err })
		f.wantResult(m, 6765, "fibonacci", 20)
		f.call(m, "chain", 5000, 1)
		f.call(m, "gated", 50000)
		f.call(m, "chain", 200000, 0)
		f.wantResult(m, 0, "group_fails", 0, 0)
		f.wantResult(m, 0, "group_fails", 100, 100)
		f.wantResult(m, 1, "group_fails", 100, 37)
		f.call(m, "await_host")
		f.wantThreads(m, 2, 1+threads)
		f.close(m)
		f.wantSaid(teardown)
		if r := m.Report(); r.Async != (report.Async{}) || r.Threads != nil {
			t.Errorf("left behind: %+v, %+v", r.Async, r.Threads)
		}
		f.wantResult(other, 55, "fibonacci", 10)
	}

	m := load(2, func() error { return errHost })
	if _, err := try(m, "await_host"); !errors.Is(err, errHost) {
		t.Errorf("a host's error comes back as %v", err)
	}
	f.wantResult(m, 55, "fibonacci", 10)
	_, err := try(m, "await_abort")
	f.wantError(err, "the module called abort")
	f.close(m)
	f.wantSaid(teardown)

	_, err = try(other, "abort_early")
	f.wantError(err, "the module called abort")
	f.wantSaid("on_the_stack")

	leave := make(chan struct{})
	m = load(2, func() error { <-leave; return errHost })
	f.call(m, "start_host")
	ctx, cancel := context.WithTimeout(context.Background(), 10*time.Millisecond)
	defer cancel()
	if err := m.Shutdown(ctx); !errors.Is(err, context.DeadlineExceeded) {
		t.Errorf("Shutdown returns %v", err)
	}
	f.wantSaid("")
	close(leave)
	if err := m.Close(); !errors.Is(err, errHost) || m.Report().Async != (report.Async{Tokens: 1}) {
		t.Errorf("Close returns %v, and left %+v", err, m.Report().Async)
	}
}
