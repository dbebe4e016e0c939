// Flows through fields, pointers, globals and the heap, each beside a neighbour that stays clean.
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

struct header {
  int size, version;
  char *name, *title;
};
struct link {
  struct link *next;
  int size;
};
struct pair {
  int first, second;
};

static struct {
  int first, second;
  struct pair inner;
} settings;
static int limit;
static _Thread_local int per_thread;
static char line[64];
static char *cursor = line;

static void assign(struct header *to, const struct header *from) { *to = *from; }
static char *same(char *text) { return text; }
static void *allocate(void) { return malloc(sizeof(struct link)); }
static void read_limit(void) { limit = getchar(); }
static void reset_limit(void) { limit = 16; }
static void fill(void *object, size_t size) { fread(object, 1, size, stdin); }
static struct pair by_value(struct pair pair) { return pair; }
static struct header large_result(void) { return (struct header){getchar(), 1, 0, 0}; }

void fields(void) {
  struct header header = {getchar(), 1, getenv("NAME"), "title"}, copy = header;
  malloc(copy.size);  // FINDS allocation-size
  malloc(copy.version);
  printf(copy.name);  // FINDS format-string
  printf(copy.title);
}

void copy_in_callee(void) {
  struct header header = {0, 1, getenv("NAME"), "title"}, copy;
  assign(&copy, &header);
  system(copy.name);  // FINDS command-injection
  system(copy.title);
}

void whole_struct(void) {
  struct pair pair;
  fill(&pair, sizeof pair);
  malloc(pair.second);  // FINDS allocation-size
}

void struct_values(void) {
  struct pair pair = {1, getchar()};
  malloc(by_value(pair).second);  // FINDS allocation-size
  malloc(large_result().size);    // FINDS allocation-size
  malloc(large_result().version);
}

void overwritten(void) {
  int size = getchar();
  char *command = getenv("COMMAND");
  malloc(size);     // FINDS allocation-size
  system(command);  // FINDS command-injection
  size = 16;
  command = "ls";
  malloc(size);
  system(command);
}

void aliases(int which) {
  int one = 1, other = 2, apart = 3;
  int *pointer = which ? &one : &other;
  malloc(one);
  *pointer = getchar();
  other = 0;
  malloc(one);  // FINDS allocation-size
  malloc(apart);
}

void returned_pointers(void) {
  system(same(getenv("COMMAND")));  // FINDS command-injection
  system(same("ls"));
}

void heap(void) {
  struct link *head = allocate(), *apart = allocate();
  head->next = allocate();
  head->next->size = getchar();
  apart->size = 16;
  for (struct link *link = head; link; link = link->next) malloc(link->size);  // FINDS allocation-size
  malloc(apart->size);
}

void globals(void) {
  read_limit();
  malloc(limit);  // FINDS allocation-size
  reset_limit();
  malloc(limit);
  per_thread = getchar();
  malloc(per_thread);  // FINDS allocation-size
  settings.first = getchar();
  settings.inner.second = getchar();
  malloc(settings.first);  // FINDS allocation-size
  malloc(settings.second);
  malloc(settings.inner.second);  // FINDS allocation-size
  system(cursor);
  fgets(line, sizeof line, stdin);
  system(cursor);  // FINDS command-injection
}
