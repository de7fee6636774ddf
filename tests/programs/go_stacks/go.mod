module stacks

go 1.16
