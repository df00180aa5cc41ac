#pragma once

#include <stdint.h>

// The name under which the handler starts this executable again. Two arguments follow for each frame: the ELF file,
// which is empty if there is none, and the address in it.
#define MLIRJIT_FAULT_HELPER "mlirjit-backtrace"

// Keeps command.
void mlirjit_fault_install(const char *command);

// What the handler needs from a signal's ucontext_t.
uintptr_t mlirjit_fault_pc(const void *context);
uintptr_t mlirjit_fault_sp(const void *context);
// Makes context that of the caller, for a call that has only just jumped.
void mlirjit_fault_undo_call(void *context);
