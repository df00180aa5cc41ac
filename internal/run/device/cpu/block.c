// Runs one block of a kernel whose threads meet. Each thread runs until it waits at a site or ends; those that wait
// together then exchange their values and go on.
#include <inttypes.h>
#include <string.h>

#include "cpu.h"

static void resume(const struct gpu_block_state *block, int64_t thread) {
  block->threads[thread].site = NULL;
  block->kernel->resume(block->frames + thread * block->frame_size);
}

// reduce combines, in order, those of count threads a stride apart that wait where the first does.
static void reduce(struct gpu_thread *first, int64_t count, int64_t stride) {
  const struct gpu_site *site = first->site;
  memcpy(first->out, first->in, site->size);
  for (int64_t i = stride; i < count * stride; i += stride)
    if (first[i].site == site) first->combine(first->out, first[i].in);
  for (int64_t i = stride; i < count * stride; i += stride)
    if (first[i].site == site) memcpy(first[i].out, first->out, site->size);
}

static void reduce_clusters(struct gpu_thread *lanes, int64_t count, uint32_t group) {
  while (group) {
    int64_t first = __builtin_ctz(group), members = 0;
    const struct gpu_site *site = lanes[first].site;
    int64_t reach = site->cluster * site->stride, end = (first / reach + 1) * reach;
    for (int64_t lane = first; lane < end && lane < count; lane += site->stride, members++) group &= ~(1u << lane);
    reduce(lanes + first, members, site->stride);
  }
}

static void shuffle(struct gpu_thread *lanes, uint32_t group) {
  for (uint32_t rest = group; rest; rest &= rest - 1) {
    struct gpu_thread *lane = &lanes[__builtin_ctz(rest)];
    int64_t source = lane->source < 0 ? __builtin_ctz(group) : lane->source;
    bool present = source < GPU_SUBGROUP && (group >> source & 1);
    memcpy(lane->out, (present ? &lanes[source] : lane)->in, lane->site->size);
  }
}

static uint32_t lanes_below(int64_t count) { return count >= GPU_SUBGROUP ? ~0u : count > 0 ? (1u << count) - 1 : 0; }

// next_group returns the lanes of a subgroup that go on next, or none. They wait at one site: one that has all the
// lanes it expects, or else the earliest, since lanes that are behind may yet come to the others.
static uint32_t next_group(const struct gpu_thread *lanes, int64_t count) {
  uint32_t seen = 0, earliest = 0;
  for (int64_t first = 0; first < count; first++) {
    const struct gpu_site *site = lanes[first].site;
    if (!site || site->meeting < GPU_SUBGROUP_REDUCE || (seen >> first & 1)) continue;
    uint32_t group = 0, expected = lanes_below(lanes[first].width) & lanes_below(count);
    for (int64_t lane = first; lane < count; lane++) group |= (uint32_t)(lanes[lane].site == site) << lane;
    if ((group & expected) == expected) return group;
    if (!earliest || site->order < lanes[__builtin_ctz(earliest)].site->order) earliest = group;
    seen |= group;
  }
  return earliest;
}

// settle runs each subgroup until all its lanes have ended or wait for the whole block.
static void settle(const struct gpu_block_state *block) {
  for (int64_t first = 0; first < block->count; first += GPU_SUBGROUP) {
    struct gpu_thread *lanes = block->threads + first;
    int64_t count = block->count - first < GPU_SUBGROUP ? block->count - first : GPU_SUBGROUP;
    for (uint32_t group; (group = next_group(lanes, count));) {
      if (lanes[__builtin_ctz(group)].site->meeting == GPU_SHUFFLE)
        shuffle(lanes, group);
      else
        reduce_clusters(lanes, count, group);
      for (; group; group &= group - 1) resume(block, first + __builtin_ctz(group));
    }
  }
}

static bool are_together(const struct gpu_block_state *block) {
  const struct gpu_site *site = block->threads[0].site;
  for (int64_t i = 1; i < block->count; i++)
    if (block->threads[i].site != site) return false;
  return !site || site->meeting < GPU_SUBGROUP_REDUCE;
}

static bool fail_apart(const struct gpu_block_state *block, const int64_t id[3], struct gpu_error *error) {
  const struct gpu_site *site = NULL, *other = NULL;
  int64_t waiting = 0;
  for (int64_t i = 0; i < block->count; i++) {
    const struct gpu_site *at = block->threads[i].site;
    if (!site) site = at;
    if (at && at == site) waiting++;
    else if (!other) other = at;
  }
  error->place = site->place;
  return gpu_fail(error,
                  "only %" PRId64 " of the %" PRId64 " threads of block (%" PRId64 ", %" PRId64 ", %" PRId64
                  ") reach this %s; %s%s",
                  waiting, block->count, id[0], id[1], id[2], site->meeting == GPU_BARRIER ? "barrier" : "reduction",
                  other ? "others wait at " : "the others have ended", other ? other->place : "");
}

bool gpu_run_block(const struct gpu_block_state *block, void **params, struct gpu_position position,
                   struct gpu_error *error) {
  int64_t *id = position.thread, *size = position.block_size;
  char *frame = block->frames;
  position.self = block->threads;
  for (id[2] = 0; id[2] < size[2]; id[2]++)
    for (id[1] = 0; id[1] < size[1]; id[1]++)
      for (id[0] = 0; id[0] < size[0]; id[0]++, position.self++, frame += block->frame_size) {
        position.self->site = NULL;
        block->kernel->start(params, &position, frame);
      }

  for (;;) {
    if (!are_together(block)) {
      settle(block);
      if (!are_together(block)) return fail_apart(block, position.block, error);
    }
    const struct gpu_site *site = block->threads[0].site;
    if (!site) return true;
    if (site->meeting == GPU_ALL_REDUCE) reduce(block->threads, block->count, 1);
    for (int64_t i = 0; i < block->count; i++) resume(block, i);
  }
}
