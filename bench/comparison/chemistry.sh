#!/bin/bash
# Gives a molecule to NWChem and to PySCF, in the cc-pVDZ basis. A molecule is an XYZ file, in
# angstroms, whose comment line is its point group.

molecules=$PWD/bench/comparison/molecules

# nwchem_input MOLECULE TCE_SETTING...
nwchem_input() {
  cat <<END
start molecule
memory stack 1000 mb heap 100 mb global 2000 mb
geometry nocenter noautosym noautoz
  symmetry $(sed 1d "$molecules/$1.xyz")
end
basis spherical
  * library cc-pvdz
end
scf
  thresh 1e-8
end
tce
  ccsd
  tilesize 20
$(printf '  %s\n' "${@:2}")
end
task tce energy
END
}

# pyscf_program MOLECULE STATEMENT...: Python that runs the statements with the solved `rhf`.
pyscf_program() {
  cat <<END
import sys, pyscf, pyscf.tools.fcidump
path = "$molecules/$1.xyz"
group = open(path).read().splitlines()[1]
rhf = pyscf.M(atom=path, basis="cc-pvdz", symmetry=group, verbose=0).RHF().run(conv_tol=1e-12)
assert rhf.converged
$(printf '%s\n' "${@:2}")
END
}

# fcidump_program MOLECULE: Python that writes the integrals, each once, to the file it is given.
fcidump_program() {
  pyscf_program "$1" 'mol, mo, n = rhf.mol, rhf.mo_coeff, rhf.mol.nao' \
    'two = pyscf.ao2mo.restore(8, pyscf.ao2mo.full(mol, mo), n)' \
    'pyscf.tools.fcidump.from_integrals(sys.argv[1], mo.T @ rhf.get_hcore() @ mo, two, n,' \
    '  mol.nelectron, mol.energy_nuc(), orbsym=getattr(mo, "orbsym", None), tol=1e-13)'
}
