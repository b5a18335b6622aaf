package sys

import "sync"

// Chores are what a run leaves to the end of its process, such as closing idle connections. A process that lives on does them itself.
// A nil *Chores forgets them.
type Chores struct {
	mu   sync.Mutex
	left []func()
}

// Add may be called concurrently.
func (c *Chores) Add(chore func()) {
	if c == nil {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.left = append(c.left, chore)
}

// Do does the chores, the latest first.
func (c *Chores) Do() {
	for chore := c.next(); chore != nil; chore = c.next() {
		chore()
	}
}

func (c *Chores) next() func() {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.left) == 0 {
		return nil
	}
	chore := c.left[len(c.left)-1]
	c.left = c.left[:len(c.left)-1]
	return chore
}
