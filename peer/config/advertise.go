package config

import (
	"cmp"
	"net"
	"net/netip"

	"github.com/starling/starling/ring/errs"
	"github.com/starling/starling/ring/identity"
)

// Reachable returns the address to advertise. For a peer that listens on every interface, that is the one which
// leads to a seed, or else the first that other machines could reach.
func (s Settings) Reachable(seeds []identity.Address) (netip.AddrPort, error) {
	ip, port := s.Advertise.Addr(), cmp.Or(s.Advertise.Port(), s.Listen.Port())
	switch {
	case ip.IsUnspecified():
		return netip.AddrPort{}, errs.Invalid.New("--advertise needs an address that other peers can dial, not %s", ip)
	case !ip.IsValid() && s.Listen.Addr().IsUnspecified():
		ip = ownIP(seeds)
	case !ip.IsValid():
		ip = s.Listen.Addr()
	}
	return netip.AddrPortFrom(ip, port), nil
}

func ownIP(seeds []identity.Address) netip.Addr {
	for _, seed := range seeds {
		if route, err := net.Dial("udp", string(seed)); err == nil { // sends nothing
			ip := netip.MustParseAddrPort(route.LocalAddr().String()).Addr()
			if _ = route.Close(); !ip.IsLoopback() {
				return ip.Unmap()
			}
		}
	}
	best := netip.AddrFrom4([4]byte{127, 0, 0, 1})
	interfaces, _ := net.InterfaceAddrs() // with none, only this machine can join
	for _, candidate := range interfaces {
		prefix, err := netip.ParsePrefix(candidate.String())
		if ip := prefix.Addr(); err == nil && ip.IsGlobalUnicast() && (best.IsLoopback() || best.Is6() && ip.Is4()) {
			best = ip
		}
	}
	return best
}
