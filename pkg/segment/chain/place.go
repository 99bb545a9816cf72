package chain

import (
	"slices"
)

// Extent is the offsets that a file holds, whatever its name.
type Extent struct {
	Name, First, Last int64
	Newest            int64 // timestamp
	Batches           int64
	Sound             bool // all of it is batches that follow on
	Headless          bool // it starts with damage
}

// Place gives each stray file, one whose name does not fit its batches, the base
// offset under which they fit among the settled files. names are those that other
// files still bear. A stray keeps its name where it overlaps another file, or nothing
// ties it to the place: it may be a copy, or another partition's.
func Place(settled, strays []Extent, names []int64) (bases []int64) {
	for _, e := range strays {
		bases, names = append(bases, e.Name), append(names, e.Name)
	}
	all := slices.Concat(settled, strays)
	for n, e := range strays {
		before, after := Extent{Last: -1}, Extent{First: -1}
		for _, other := range all {
			switch {
			case other == e:
			case other.First <= e.First && other.Last > before.Last:
				before = other
			case other.First > e.First && (after.First < 0 || other.First < after.First):
				after = other
			}
		}
		if before.Last >= e.First || after.First >= 0 && after.First <= e.Last {
			continue
		}
		named := int64(-1)
		for _, name := range names {
			if before.Last < name && name <= e.First && name != e.Name {
				named = max(named, name)
			}
		}
		switch between := before.Last >= 0 && after.First >= 0; {
		case named == e.First, named >= 0 && (e.Batches > 1 || e.Headless && between):
			bases[n] = named
		case e.Headless && (between || before.Last >= 0 && e.Batches > 1):
			bases[n] = before.Last + 1
		case before.Last >= 0 && before.Last+1 == e.First, e.Sound && e.Batches > 1 && (between || after.First == e.Last+1 || len(all) == 1):
			bases[n] = e.First
		}
	}
	// One that stays may hold the very name that another wants.
	for again := true; again; {
		again = false
		for n, e := range strays {
			if stays := func(other Extent) bool {
				return other.Name == bases[n] && bases[slices.Index(strays, other)] == other.Name
			}; bases[n] != e.Name && slices.ContainsFunc(strays, stays) {
				bases[n], again = e.Name, true
			}
		}
	}
	return bases
}
