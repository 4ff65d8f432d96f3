// Package provider is the Terraform provider that Terraplane and upjet's runtime both drive
// in BenchmarkPeer. Its one resource is a file, so nearly all that is measured is their own
// work.
package provider

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/hashicorp/terraform-plugin-sdk/v2/diag"
	"github.com/hashicorp/terraform-plugin-sdk/v2/helper/schema"
	"github.com/pkg/errors"
)

// ResourceType has the arguments of random_pet, so that upjet's runtime can use the Go type
// and the CRD that upjet has generated for the shipped kind Pet.
const ResourceType = "bench_pet"

// New returns the provider. Its setting dir is a directory that gets a file ID.json for each
// resource, and a file named reads, which grows by a byte with each read.
func New() *schema.Provider {
	return &schema.Provider{
		Schema: map[string]*schema.Schema{"dir": {Type: schema.TypeString, Required: true}},
		ConfigureContextFunc: func(_ context.Context, d *schema.ResourceData) (any, diag.Diagnostics) {
			return d.Get("dir"), nil
		},
		ResourcesMap: map[string]*schema.Resource{ResourceType: {
			Schema: map[string]*schema.Schema{
				"keepers":   {Type: schema.TypeMap, Optional: true, Elem: &schema.Schema{Type: schema.TypeString}},
				"length":    {Type: schema.TypeInt, Optional: true},
				"prefix":    {Type: schema.TypeString, Optional: true},
				"separator": {Type: schema.TypeString, Optional: true},
			},
			CreateContext: inDir(create), ReadContext: inDir(read), UpdateContext: inDir(write), DeleteContext: inDir(remove),
		}},
	}
}

type pet struct {
	Keepers           map[string]any
	Length            int
	Prefix, Separator string
}

func inDir(call func(d *schema.ResourceData, dir string) error) func(context.Context, *schema.ResourceData, any) diag.Diagnostics {
	return func(_ context.Context, d *schema.ResourceData, dir any) diag.Diagnostics {
		return diag.FromErr(call(d, dir.(string)))
	}
}

func fileOf(d *schema.ResourceData, dir string) string { return filepath.Join(dir, d.Id()+".json") }

func create(d *schema.ResourceData, dir string) error {
	d.SetId(rand.Text())
	return write(d, dir)
}

func write(d *schema.ResourceData, dir string) error {
	data, err := json.Marshal(pet{d.Get("keepers").(map[string]any), d.Get("length").(int), d.Get("prefix").(string), d.Get("separator").(string)})
	if err != nil {
		return err
	}
	return os.WriteFile(fileOf(d, dir), data, 0o600)
}

func read(d *schema.ResourceData, dir string) error {
	if err := countRead(dir); err != nil {
		return err
	}
	data, err := os.ReadFile(fileOf(d, dir))
	if errors.Is(err, fs.ErrNotExist) {
		d.SetId("")
		return nil
	} else if err != nil {
		return err
	}
	var found pet
	if err := json.Unmarshal(data, &found); err != nil {
		return err
	}
	for name, value := range map[string]any{"keepers": found.Keepers, "length": found.Length, "prefix": found.Prefix, "separator": found.Separator} {
		if err := d.Set(name, value); err != nil {
			return err
		}
	}
	return nil
}

func countRead(dir string) error {
	file, err := os.OpenFile(filepath.Join(dir, "reads"), os.O_APPEND|os.O_CREATE|os.O_WRONLY, 0o600)
	if err != nil {
		return err
	}
	defer file.Close()
	_, err = file.WriteString(".")
	return err
}

func remove(d *schema.ResourceData, dir string) error { return os.RemoveAll(fileOf(d, dir)) }
