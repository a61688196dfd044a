package types

// Domain marks one of the types of PostgreSQL's catalogs that is held as an ordinary
// kind, and differs only in its text form. No stored column and no result has one.
type Domain uint8

// The domains. All but the last are a BIGINT that numbers an object, and is written as its name.
const (
	RegClass Domain = iota + 1
	RegType
	RegProc
	RegNamespace
	RegRole
	// Vector is an array of numbers that counts from 0, and is written with spaces between.
	Vector
)

// Reference returns the type that refers to an object of the domain.
func (d Domain) Reference() Type { return Type{Kind: BigInt, Domain: d} }

// CatalogType finds one of the types that PostgreSQL's catalogs use, by its name in lower case.
func CatalogType(name string) (t Type, found bool) {
	switch name {
	case "oid", "xid":
		return Of(BigInt), true
	case "name", "char", "bpchar", "aclitem":
		return Of(String), true
	case "regclass":
		return RegClass.Reference(), true
	case "regtype":
		return RegType.Reference(), true
	case "regproc", "regprocedure":
		return RegProc.Reference(), true
	case "regnamespace":
		return RegNamespace.Reference(), true
	case "regrole":
		return RegRole.Reference(), true
	case "int2vector":
		t = ArrayOf(Of(Int))
	case "oidvector":
		t = ArrayOf(Of(BigInt))
	default:
		return t, false
	}
	t.Domain = Vector
	return t, true
}

// HasDomain reports whether t, or the element of an array, has a Domain.
func (t Type) HasDomain() bool { return t.Domain != 0 || t.Kind == Array && t.Elem().Domain != 0 }

// FirstSubscript returns the position of an array's first element.
func (t Type) FirstSubscript() int64 {
	if t.Domain == Vector {
		return 0
	}
	return 1
}

// ArrayValue returns the array of some values of one type.
func ArrayValue(elem Type, values ...Value) Value {
	var encoded []byte
	for _, v := range values {
		encoded = AppendElement(encoded, v)
	}
	return Value{Type: ArrayOf(elem), Str: view(encoded)}
}
