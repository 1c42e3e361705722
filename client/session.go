package client

// Session groups producers and consumers. Each message is acknowledged by
// itself, with [Message.Ack]. A session is safe for concurrent use.
type Session struct {
	connection *Connection
	members    owner
}

// NewSession starts a session.
func (c *Connection) NewSession() (*Session, error) {
	s := &Session{connection: c}
	if err := c.sessions.adopt(s); err != nil {
		return nil, err
	}
	return s, nil
}

// Close closes the session's producers and consumers.
func (s *Session) Close() error {
	_, err := s.members.closeAll()
	s.connection.sessions.release(s)
	return err
}
