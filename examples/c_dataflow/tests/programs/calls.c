// The C library, function pointers, and control flow.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static long from_input(short unused) { return getchar(); }
static long from_nothing(short unused) { return 16; }
static long of_another_type(double unused) { return 16; }
static long (*const readers[])(short) = {from_input, from_nothing};
static void die(void) { exit(1); }

void pointers_to_functions(int which) {
  long (*other)(double) = of_another_type;
  int (*run)(const char *) = system;
  malloc(readers[which](0));  // FINDS allocation-size
  malloc(other(0));
  run(getenv("COMMAND"));  // FINDS command-injection
}

void library(void) {
  char command[64], *line = NULL;
  size_t capacity = 0;
  int count, width;
  scanf("%d", &count);
  memset(command, 0, count);  // FINDS copy-size
  getline(&line, &capacity, stdin);
  sscanf(line, "%d", &width);
  calloc(1, width);  // FINDS allocation-size
  printf("%s", line);
  malloc(strlen(line) + 1);
  malloc(atoi(line));  // FINDS allocation-size
  snprintf(command, sizeof command, "ls %s", strchr(strdup(line), ' '));
  popen(command, "r");  // FINDS command-injection
}

void control(int which) {
  int size = 16, late = 16;
  switch (which) {
    case 0:
      size = getchar();
      die();
      break;
    case 1:
      size = getchar() > 0;
      break;
  }
  malloc(size);
  while (which--) {
    malloc(late);  // FINDS allocation-size
    late = getchar();
  }
}

int main(int argc, char **argv) {
  malloc(argc);
  printf(argv[1]);               // FINDS format-string
  return execvp("ls", argv + 1);  // FINDS command-injection
}
