package anneal

const (
	moveWork    = 30
	drainWork   = 10
	stepWork    = 100
	polishSpeed = 16

	pRelocate  = 25
	pPair      = pRelocate + 10
	pGroup     = pPair + 15
	pOpen      = pGroup + 10
	pClose     = pOpen + 7
	pAdopt     = pClose + 10
	pUniform   = 15
	pSame      = 40
	nearN      = 12
	maxPushes  = 3
	pSpill     = 50
	spillMore  = 0
	runs       = 1
	stages     = 40
	sweepWork  = 5000
	focusN     = 4
	focusWork  = 5000
	firstShare = 0.7
	hot        = 0.4
	cold       = 0.02
	blurK      = 5
	cull       = 0.15
	reheat     = 0.3
	recool     = 0.01
	margin     = 0.1
	drift      = 0.03
)
