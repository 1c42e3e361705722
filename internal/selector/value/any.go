package value

// Any returns a bool, int8, int16, int32, int64, float32, float64 or string, or nil for NULL, a list and
// [Unavailable]. [Text] gives a string too; v == Text(s) tells it apart.
func (v Value) Any() any {
	switch v.kind {
	case KindBool:
		return Result(v.bits) == True
	case KindString, KindText:
		return v.text
	case KindInt:
		switch v.text {
		case "byte":
			return int8(v.Integer())
		case "short":
			return int16(v.Integer())
		}
		return int32(v.Integer())
	case KindLong:
		return v.Integer()
	case KindFloat:
		return v.Float()
	case KindDouble:
		return v.Double()
	}
	return nil
}
