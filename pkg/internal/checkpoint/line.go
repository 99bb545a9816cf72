package checkpoint

import "slices"

// NoLine stands for the offset of a partition that a checkpoint does not list.
const NoLine = -1

// PutOffset is SetOffset that adds a line which is not there, and for NoLine
// removes it. In a file that a broker would refuse, no line comes or goes.
func PutOffset(data []byte, to Offset) []byte {
	lines, fault := ParseOffsets(data)
	its := func(line Offset) bool { return line.Partition == to.Partition }
	switch listed := slices.ContainsFunc(lines, its); {
	case to.Offset != NoLine && (listed || fault != nil):
		return SetOffset(data, to)
	case to.Offset != NoLine:
		return FormatOffsets(append(lines, to))
	case listed && fault == nil:
		return FormatOffsets(slices.DeleteFunc(lines, its))
	}
	return data
}
