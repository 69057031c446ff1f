// Preloaded, it names each variable that is read on any thread but the main one.
#define _GNU_SOURCE
#include <dlfcn.h>
#include <stdio.h>
#include <unistd.h>

char *getenv(const char *name) {
  if (gettid() != getpid()) dprintf(2, "getenv off the main thread: %s\n", name);
  char *(*real)(const char *) = dlsym(RTLD_NEXT, "getenv");
  return real(name);
}
