package pg

import (
	"context"
	"fmt"
	"runtime/debug"
	"strconv"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/loam-iac/loam/internal/base/diag"
	"github.com/loam-iac/loam/internal/state/backend"
)

// connect overrides a setting that a server or role may have, which reports a write before it is on disk.
func (d *database) connect(ctx context.Context) (*pgx.Conn, error) {
	conn, err := pgx.ConnectConfig(ctx, d.config)
	if err != nil {
		return nil, err
	}
	_, err = conn.Exec(ctx, "SELECT set_config('synchronous_commit', 'local', false) WHERE current_setting('synchronous_commit') = 'off'")
	if err != nil {
		_ = conn.Close(ctx)
		return nil, err
	}
	return conn, nil
}

// turn is a mutex whose wait can be given up.
type turn chan struct{}

func (t turn) take(ctx context.Context) error {
	select {
	case t <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (t turn) give() { <-t }

// link is the connection for a slot's state and items. It holds no lock, so it is made again whenever it breaks.
type link struct {
	db   *database
	turn turn
	conn *pgx.Conn
	used time.Time
}

func newLink(db *database) *link { return &link{db: db, turn: make(turn, 1)} }

func (l *link) use(ctx context.Context, do func(*pgx.Conn) error) error {
	if err := l.turn.take(ctx); err != nil {
		return err
	}
	defer l.turn.give()
	if l.conn != nil && time.Since(l.used) > time.Second && l.conn.Ping(ctx) != nil {
		_ = l.conn.Close(ctx)
	}
	if l.conn == nil || l.conn.IsClosed() {
		conn, err := l.db.connect(ctx)
		if err != nil {
			return err
		}
		l.conn = conn
	}
	err := do(l.conn)
	l.used = time.Now()
	return err
}

func (l *link) close() {
	l.turn <- struct{}{}
	defer l.turn.give()
	if l.conn != nil {
		_ = l.conn.Close(context.Background())
	}
}

// tether has the server end a lock's session once it has been silent for the lease, and never without one. Before version
// 14 a server cannot, and notices only a machine that has vanished, by TCP's own means.
func tether(ctx context.Context, conn *pgx.Conn, info backend.LockInfo) error {
	lease := info.Lease()
	milliseconds := strconv.FormatInt(lease.Milliseconds(), 10)
	names := []string{"idle_session_timeout"}
	values := []string{milliseconds}
	if lease > 0 {
		quarter := strconv.Itoa(max(1, int(lease.Seconds()/4)))
		names = append(names, "tcp_user_timeout", "tcp_keepalives_idle", "tcp_keepalives_interval", "tcp_keepalives_count")
		values = append(values, milliseconds, quarter, quarter, "3")
	}
	// Other roles see no more of a session than its name, of which the server keeps 63 bytes.
	if info.Job != "" && conn.Config().RuntimeParams["application_name"] == "loam" {
		_, job, _ := strings.Cut(info.Job, "://")
		names = append(names, "application_name")
		values = append(values, "loam "+strings.ToValidUTF8(job[max(0, len(job)-58):], ""))
	}
	_, err := conn.Exec(ctx, `SELECT set_config(name, value, false)
		FROM pg_settings JOIN unnest($1::text[], $2::text[]) AS wanted (name, value) USING (name)`, names, values)
	return err
}

// session is the connection that holds a lock. It is never made again: another run may have had the lock meanwhile.
type session struct {
	conn      *pgx.Conn
	rowID     int64
	heartbeat string
	turn      turn
	// life bounds each statement. The driver closes a connection whose statement is given up, so no caller's context may.
	life context.Context
	end  context.CancelFunc
}

func newSession(conn *pgx.Conn, rowID int64, heartbeat string) *session {
	life, end := context.WithCancel(context.Background())
	return &session{conn: conn, rowID: rowID, heartbeat: heartbeat, turn: make(turn, 1), life: life, end: end}
}

func (s *session) exec(ctx context.Context, statement string, args ...any) error {
	if err := s.turn.take(ctx); err != nil {
		return err
	}
	answer := make(chan error, 1)
	go func() {
		defer s.turn.give()
		defer func() {
			if problem := recover(); problem != nil {
				answer <- diag.Panic(problem, debug.Stack(), "a statement for the database")
			}
		}()
		_, err := s.conn.Exec(s.life, statement, args...)
		if s.conn.IsClosed() {
			err = fmt.Errorf("%w with its database session: %w", backend.ErrLockLost, err)
		}
		answer <- err
	}()
	select {
	case err := <-answer:
		return err
	case <-ctx.Done():
		return ctx.Err()
	}
}

// close waits for a statement that its caller has given up.
func (s *session) close() {
	s.end()
	s.turn <- struct{}{}
	defer s.turn.give()
	_ = s.conn.Close(context.Background())
}
