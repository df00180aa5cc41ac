package main

import (
	"slices"
	"time"
)

// timings are of one call, in nanoseconds.
type timings struct {
	Median       float64 `json:"median_ns"`
	Min          float64 `json:"min_ns"`
	LowQuartile  float64 `json:"p25_ns"`
	HighQuartile float64 `json:"p75_ns"`
	Max          float64 `json:"max_ns"`
	Calls        int     `json:"calls"`
	Samples      int     `json:"samples"`
}

// timeCalls warms up for a fifth of the duration, and then measures for the whole of it.
func timeCalls(do func() error, duration time.Duration) (timings, error) {
	const (
		// A sample takes as many calls as make the cost of reading the clock vanish.
		shortestSample = 50 * time.Microsecond
		fewestSamples  = 5
	)
	batch := 1
	sample := func() (time.Duration, error) {
		began := time.Now()
		for range batch {
			if err := do(); err != nil {
				return 0, err
			}
		}
		return time.Since(began), nil
	}

	for began, warm := time.Now(), false; !warm; {
		took, err := sample()
		if err != nil {
			return timings{}, err
		}
		if warm = time.Since(began) >= duration/5; took < shortestSample {
			batch, warm = 2*batch, false
		}
	}
	var samples []float64
	for began := time.Now(); len(samples) < fewestSamples || time.Since(began) < duration; {
		took, err := sample()
		if err != nil {
			return timings{}, err
		}
		samples = append(samples, float64(took)/float64(batch))
	}
	slices.Sort(samples)
	n := len(samples)
	return timings{
		Median:       (samples[(n-1)/2] + samples[n/2]) / 2,
		Min:          samples[0],
		LowQuartile:  samples[n/4],
		HighQuartile: samples[n-1-n/4],
		Max:          samples[n-1],
		Calls:        n * batch,
		Samples:      n,
	}, nil
}
