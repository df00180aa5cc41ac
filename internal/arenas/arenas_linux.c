#include <malloc.h>
#include <sys/resource.h>

// A constructor, because Go starts its first threads before any Go code of ours runs.
__attribute__((constructor)) static void share_one_arena_if_limited(void) {
  struct rlimit limit;
  if (getrlimit(RLIMIT_AS, &limit) == 0 && limit.rlim_cur != RLIM_INFINITY)
    mallopt(M_ARENA_MAX, 1);
}
