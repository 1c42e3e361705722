package subscription

// AppendMembers is [batch.Reader.AppendMembers] for the entry that [Judge.Entry] last answered. It decompresses nothing again.
func AppendMembers(j *Judge, data []byte, indexes Bitmap, limit int) ([]byte, bool) {
	if j.answer.Unreadable != nil {
		return data, false
	}
	return j.reader.AppendMembers(data, indexes, limit)
}
