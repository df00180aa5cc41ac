#include "internal.h"

#include <string.h>

// Writes code that stores context in mlirjit_context and jumps to function. No argument travels in r11, and an
// initial-exec variable lies at the same distance from the thread pointer in every thread.
void mlirjit_write_thunk(void *code, void *function, void *context) {
  int32_t offset = (int32_t)((char *)&mlirjit_context - (char *)__builtin_thread_pointer());
  struct __attribute__((packed)) {
    uint8_t load_context[2];
    void *context;
    uint8_t store[5];
    int32_t offset;
    uint8_t load_function[2];
    void *function;
    uint8_t jump[3];
  } thunk = {
      {0x49, 0xbb},                   context,  // movabs $context, %r11
      {0x64, 0x4c, 0x89, 0x1c, 0x25}, offset,   // mov %r11, %fs:offset
      {0x49, 0xbb},                   function, // movabs $function, %r11
      {0x41, 0xff, 0xe3},                       // jmp *%r11
  };
  _Static_assert(sizeof thunk == MLIRJIT_THUNK_SIZE, "a thunk fills its slot");
  memcpy(code, &thunk, sizeof thunk);
}
