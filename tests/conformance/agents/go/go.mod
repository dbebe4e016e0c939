module knaster.example/knaster.git/tests/conformance/agents/go

go 1.26.0
