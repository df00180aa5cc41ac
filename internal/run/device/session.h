// One loaded module's state in the engine.
#pragma once

#include "../native/native.h"
#include "registry.h"

// A gpu_passage is what an interposed import knows: it passes the call on to the listed runtime.
struct gpu_passage {
  struct gpu_session *session;
  const char *runtime;
  void *real;
  void *undo; // the unregistration that goes with a registration, or null
  struct gpu_passage *next;
};

struct gpu_session {
  struct gpu_device device; // first, so that each can be cast to the other
  mlirjit_module *module;
  struct gpu_registry registry;
  struct gpu_passage *passages;
  struct gpu_blocks foreign; // what the module allocated through a listed runtime

  // The steps below take one argument, so that they can run on the module's thread, and find the rest here.
  enum gpu_kind { GPU_CPU, GPU_CUDA, GPU_HIP } kind;
  const void *image;
  int64_t index;
  bool exiting, ok, drain_failed;
  struct gpu_error error;
};

GPU_HIDDEN struct gpu_session *gpu_session_new(mlirjit_module *);
GPU_HIDDEN void gpu_session_free(struct gpu_session *);

GPU_HIDDEN void gpu_session_open(void *session);
GPU_HIDDEN void gpu_session_load(void *session);
GPU_HIDDEN void gpu_session_release(void *session);
GPU_HIDDEN void gpu_session_drain(struct gpu_session *);

// gpu_provide returns the engine's address for an import of compiled gpu ops, or null.
GPU_HIDDEN void *gpu_provide(struct gpu_session *, const char *name);

// gpu_interpose returns the function that stands in front of a runtime's, whose context is then session->passages, or
// null if the engine has no interest in name.
GPU_HIDDEN void *gpu_interpose(struct gpu_session *, const char *name, void *real);
