// For comparing Go's own table of lines with its DWARF.
package main

var sink uint64

func innermost(value uint64) {
	sink += value
}

func middle(value uint64) {
	innermost(value * 3)
}

//go:noinline
func outer(rounds uint64) {
	for i := uint64(0); i < rounds; i++ {
		middle(i)
	}
}

func main() {
	outer(100000000)
}
