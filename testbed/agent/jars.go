package agent

import "os"

// Lacks returns those of the files that the device does not have.
func (*Device) Lacks(files []string, lacking *[]string) error {
	for _, file := range files {
		if _, err := os.Stat(file); err != nil {
			*lacking = append(*lacking, file)
		}
	}
	return nil
}
