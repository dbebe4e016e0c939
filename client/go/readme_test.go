package knaster_test

import (
	"os"
	"regexp"
	"strings"
	"testing"
)

func TestReadmeShowsOnlyExamplesThatRun(t *testing.T) {
	read := func(path string) string { return string(must(os.ReadFile(path))(t)) }
	blocks := regexp.MustCompile("(?s)```go\n(.*?)```").FindAllStringSubmatch(read("README.md"), -1)
	asProgram := strings.NewReplacer("package knaster_test", "package main", "func Example()", "func main()")
	equal(t, blocks[0][1], asProgram.Replace(read("example_quickstart_test.go")))

	examples := strings.ReplaceAll(read("example_test.go"), "\n\t", "\n")
	for _, block := range blocks[1:] {
		if !strings.Contains(examples, block[1]) {
			t.Errorf("no example has this code:\n%s", block[1])
		}
	}
}
