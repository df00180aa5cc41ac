// reopen LIBRARY ROUNDS [FUNCTION] opens a library, perhaps calls a function, and closes it again, round after round.
#include <dirent.h>
#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>

int main(int argc, char **argv) {
  for (int round = atoi(argv[2]); round > 0; round--) {
    void *library = dlopen(argv[1], RTLD_NOW);
    if (!library) return fprintf(stderr, "%s\n", dlerror()), 1;
    if (argc > 3) ((void (*)(void))dlsym(library, argv[3]))();
    dlclose(library);
  }
  DIR *tasks = opendir("/proc/self/task");
  int threads = 0;
  for (struct dirent *task; (task = readdir(tasks));) threads += task->d_name[0] != '.';
  closedir(tasks);
  printf("%d threads\n", threads);
}
