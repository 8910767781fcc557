// rare causes 90% of the time. work is a leaf with no frame, which a walk by frame pointers gets wrong.
package main

//go:noinline
func work(x uint64, steps int) uint64 {
	for ; steps > 0; steps-- {
		x = x*6364136223846793005 + x>>7
	}
	return x
}

//go:noinline
func often(x uint64) uint64 {
	for i := 0; i < 1000; i++ {
		x = work(x, 1000) + 1
	}
	return x
}

//go:noinline
func rare(x uint64) uint64 {
	return work(x, 9000000) + 1
}

func main() {
	x := uint64(1)
	for round := 0; round < 50; round++ {
		x = rare(often(x))
	}
	println(x)
}
